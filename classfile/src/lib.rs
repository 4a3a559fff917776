//! Class-file parser, type analysis and verifier.
