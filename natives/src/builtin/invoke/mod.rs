//! The VM's side of `java.lang.invoke`.

pub(super) mod linkage;
pub(super) mod member_name;
