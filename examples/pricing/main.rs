//! A host that compiles some Java rules, gives them a native method, and runs them.
//!
//!     cargo run --release --example pricing

use std::collections::HashMap;

use rjvm::{Error, Object, Vm};

fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let classes = folder.path().to_string_lossy();
    let vm = Vm::builder().class_path(&*classes).max_heap(128 << 20).build()?;

    let javac: Object = vm.class("javax.tools.ToolProvider")?.call("getSystemJavaCompiler", ())?;
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/pricing/Rules.java");
    let usual_stream = None::<&Object>;
    let status: i32 =
        javac.call("run", (usual_stream, usual_stream, usual_stream, ["-d", &classes, source]))?;
    anyhow::ensure!(status == 0, "the rules do not compile");

    let rules = vm.class("Rules")?;
    let prices = HashMap::from([("tea", 350i64), ("cake", 425)]);
    rules.define_native("centsOf", move |(product,): (String,)| {
        Ok(*prices.get(&*product).ok_or_else(|| format!("nobody sells {product}"))?)
    })?;

    let sale = rules.construct((10,))?;
    for basket in [["tea", "cake"], ["tea", "moonlight"]] {
        match sale.call::<String>("quote", (basket,)) {
            Ok(price) => println!("{basket:?} costs {price}"),
            Err(Error::Exception(thrown)) => println!("{basket:?} failed: {thrown:#}"),
            Err(other) => return Err(other.into()),
        }
    }
    println!("{} quote given", rules.get::<i32>("quotes")?);
    Ok(())
}
