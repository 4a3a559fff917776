//! Running with little address space, little memory or one processor.

use crate::support::{self, RJVM};
use crate::{Outcome, newest_jdk, outcome, write};

/// Keeps half of the heap alive while it replaces it a few times over, and prints the heap's maximum in MB.
const PROGRAM: &str = "class Churn {
    public static void main(String[] args) {
        long max = Runtime.getRuntime().maxMemory();
        Object[] kept = new Object[(int) (max / 2000)];
        for (int i = 0; i < 4 * kept.length; i++) kept[i % kept.length] = new byte[i % 1000 == 0 ? 100_000 : 880];
        System.out.println(max >> 20);
    }
}";

fn run(confinement: &str, option: &str) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "Churn.java", PROGRAM);
    let script = format!("{confinement} \"$0\" {option} Churn.java");
    outcome(support::command("bash", &newest_jdk()).args(["-c", &script, RJVM]).current_dir(&folder))
}

#[test]
fn a_limit_on_addresses_sizes_the_default_heap_and_refuses_one_that_cannot_fit() {
    assert_eq!(run("ulimit -v 2097152;", ""), (Some(0), "247\n".into(), String::new()));
    let (status, output, errors) = run("ulimit -v 2097152;", "-Xmx4g");
    assert_eq!(status, Some(1));
    assert!((output + &errors).contains("Could not reserve enough space for 4194304KB object heap"));
}

#[test]
fn a_heap_beyond_the_address_map_is_refused_with_the_limit() {
    let (status, output, errors) = run("", "-Xmx30g");
    assert_eq!(status, Some(1));
    assert!((output + &errors).contains("above the limit of 29 GB"));
}

#[test]
fn background_cycles_keep_up_on_one_processor_in_a_small_machine() {
    let on_one = r#"taskset -c "$(taskset -pc $$ | grep -o '[0-9]*$')""#;
    assert_eq!(run(on_one, "-XX:MaxRAM=200m"), (Some(0), "96\n".into(), String::new()));
}
