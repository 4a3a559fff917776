//! Tests on every class of the JDK that `JAVA_HOME` or the `PATH` names.

mod library;
mod mutations;
mod oracle;

use library::Library;
use rjvm_classfile::analysis::Analysis;
use rjvm_classfile::{Access, ClassFile, Code, Instruction, Kind};

/// Each method with code, analysed.
fn analyses<'a>(class: &'a ClassFile) -> impl Iterator<Item = Analysis<'a>> {
    let pool = class.pool();
    class.methods.iter().filter_map(move |method| {
        let code = Code::parse(method.attributes.find(pool, "Code")?).unwrap();
        let is_static = class.method_access(method).contains(Access::STATIC);
        Some(Analysis::new(pool, code, pool.utf8(method.descriptor).unwrap(), is_static).unwrap())
    })
}

#[test]
fn every_class_is_well_formed_and_verifies() {
    let library = Library::get();
    for (name, bytes) in library.classes() {
        let class =
            ClassFile::parse_untrusted(bytes, library.rules).unwrap_or_else(|e| panic!("{name}: {e}"));
        assert_eq!(library.verify(&class), Ok(()), "{name}");
    }
}

#[test]
fn inference_accepts_what_stack_maps_do() {
    let library = Library::get();
    let mut inferred = 0;
    for (name, bytes) in library.classes().step_by(3) {
        let mut class = ClassFile::parse(bytes).unwrap();
        class.major_version = 49;
        match library.verify(&class) {
            Ok(()) => inferred += 1,
            // Old classes cannot make static or special calls to interface methods.
            Err(error) => {
                assert!(error.to_string().ends_with("Illegal type in constant pool"), "{name}: {error}")
            }
        }
    }
    assert!(inferred > 1000);
}

#[test]
fn every_load_reads_a_live_local_of_its_kind() {
    for (name, bytes) in Library::get().classes().step_by(5) {
        let class = ClassFile::parse(bytes).unwrap();
        for analysis in analyses(&class) {
            let (liveness, mut frame) = (analysis.liveness(), analysis.new_frame());
            for block in 0..analysis.blocks().len() {
                if !analysis.load(block, &mut frame) {
                    continue;
                }
                assert!(liveness.at_entry(block).iter().all(|local| frame.locals()[local] != Kind::Unusable));
                for (bci, instruction) in analysis.instructions(block) {
                    if let Instruction::Load(kind, local) = instruction {
                        assert_eq!(frame.locals()[usize::from(local)], kind, "{name}");
                        assert!(liveness.before(&analysis, bci).contains(local.into()), "{name}");
                    }
                    analysis.step(&mut frame, bci, &instruction);
                }
            }
        }
    }
}
