//! The translator and the threaded interpreter.
