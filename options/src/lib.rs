//! Command-line options and the flag table.
