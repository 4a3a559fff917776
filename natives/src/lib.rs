//! The border with the JDK: JNI and the native methods that the VM supplies.

pub mod builtin;
