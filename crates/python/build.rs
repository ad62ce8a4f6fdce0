//! Says which Python the build is for, and lets macOS leave its symbols to the interpreter.

fn main() {
    pyo3_build_config::use_pyo3_cfgs();
    pyo3_build_config::add_extension_module_link_args();
}
