//! Cycles of threads that wait for each other's locks.

use rjvm_runtime::jdk::ThreadStatus;

use super::snapshot::{ThreadSnapshot, positions};

/// Each cycle, in the order in which its threads wait. Unless `with_synchronizers`, only monitors count.
pub fn deadlocks(threads: &[ThreadSnapshot], with_synchronizers: bool) -> Vec<Vec<&ThreadSnapshot>> {
    let positions = positions(threads);
    let waits_for = threads.iter().map(|waiter| {
        let parked = matches!(waiter.status, ThreadStatus::Parked | ThreadStatus::ParkedTimed);
        let stuck = waiter.status == ThreadStatus::Blocked || parked && with_synchronizers;
        let owner = waiter.owner.filter(|_| stuck)?;
        positions.get(&owner.raw().address()).copied()
    });
    let cycles = cycles(&waits_for.collect::<Vec<_>>());
    cycles.iter().map(|cycle| cycle.iter().map(|&index| &threads[index]).collect()).collect()
}

/// The cycles of a graph in which each node has at most one successor.
fn cycles(successor: &[Option<usize>]) -> Vec<Vec<usize>> {
    let mut seen = vec![false; successor.len()];
    let from = |start| {
        let mut path = Vec::new();
        let mut node = start;
        while !std::mem::replace(&mut seen[node], true) {
            path.push(node);
            node = successor[node]?;
        }
        Some(path.split_off(path.iter().position(|&earlier| earlier == node)?))
    };
    (0..successor.len()).filter_map(from).collect()
}

#[cfg(test)]
mod tests {
    use super::cycles;

    #[test]
    fn a_thread_that_only_waits_for_a_cycle_is_not_in_it() {
        let successors = [Some(1), Some(2), Some(1), None, Some(3), Some(5), Some(2)];
        assert_eq!(cycles(&successors), [vec![1, 2], vec![5]]);
    }
}
