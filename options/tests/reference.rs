//! Keeps the reference page in step with the tables.

#[test]
fn the_reference_page_is_current() {
    let (path, page) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/options.md"), rjvm_options::help::reference());
    if std::env::var_os("RECORD").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "docs/options.md is stale: run `make docs`");
}
