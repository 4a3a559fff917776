//! Loaders, linking, the method area, threads and monitors.
