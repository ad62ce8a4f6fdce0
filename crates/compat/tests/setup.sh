# The real programs, with which the command line's tests exchange files.
need_packages golang-github-dcso-bloom-cli libguava-java
command -v javac >/dev/null || need_packages default-jdk-headless
