//! Key rules. Their output is part of the file format.
