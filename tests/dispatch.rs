//! Checks in the machine code that the interpreter's handlers pass control by jumps.
//!
//! Rust does not promise to make a sibling call a jump. A handler where it did not would use native stack for
//! each instruction, and gives itself away by having a `ret`.

use std::process::Command;

const HANDLERS: &str = "rjvm_interpreter::dispatch::operations::handlers::";
const SLOW_HANDLER: &str = "rjvm_interpreter::dispatch::slow::handler";

/// Each handler's name and instructions.
fn disassemble_handlers() -> Vec<(String, String)> {
    let output = Command::new("objdump")
        .args([
            "--disassemble",
            "--demangle",
            "--no-show-raw-insn",
            "--no-addresses",
            env!("CARGO_BIN_EXE_rjvm"),
        ])
        .output()
        .expect("objdump, from binutils, is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let listing = String::from_utf8_lossy(&output.stdout);
    let functions = listing.split("\n\n<").filter_map(|function| function.split_once(">:\n"));
    let handlers = functions.filter(|(name, _)| name.starts_with(HANDLERS) || name.starts_with(SLOW_HANDLER));
    handlers.map(|(name, code)| (name.trim_start_matches(HANDLERS).to_owned(), code.to_owned())).collect()
}

#[test]
fn only_the_exit_handler_returns() {
    let handlers = disassemble_handlers();
    assert!(handlers.len() > 400, "only {} handlers were found", handlers.len());
    let returns = |code: &str| code.lines().any(|line| line.split_whitespace().next() == Some("ret"));
    let mut returning: Vec<&str> =
        handlers.iter().filter(|(_, code)| returns(code)).map(|(name, _)| &**name).collect();
    returning.dedup();
    assert_eq!(returning, ["Exit"]);
}
