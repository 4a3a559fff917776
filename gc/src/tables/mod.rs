//! The side tables: classes, root cells, cards and bitmaps.

pub(crate) mod bitmap;
pub(crate) mod cards;
pub(crate) mod cells;
pub mod classes;
