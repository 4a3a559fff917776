//! Where class bytes come from: the JDK, folders and jars.
