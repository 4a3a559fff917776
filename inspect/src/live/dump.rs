//! Writes the heap of this VM in the HPROF format.

use std::io::{Result, Write};

use foldhash::HashSet;
use rjvm_classfile::BasicType;
use rjvm_gc::Ref;
use rjvm_runtime::object::size_of_type;
use rjvm_runtime::thread::World;
use rjvm_runtime::{Class, Field, Frame, Thread, Vm, fields};

use super::objects::{Stopped, for_each_object, id_of, roots_of, value_at};
use crate::hprof::{self, ClassDump, Id, LONGEST_NAME, Root, StackFrame, Writer, value_size};

/// Which primitive arrays are written with their elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    All,
    /// Those short enough to be the name of a thread or a loader, which is all that the analysis reads.
    Names,
}

pub fn write_heap<W: Write>(vm: &Vm, world: &World, contents: Contents, output: W) -> Result<W> {
    let mut classes = Vec::new();
    for_each_object(vm, world, |object| {
        classes.extend(object.as_class().filter(|class| !class.is_primitive()))
    });
    let mut dump = Dump { vm, world, contents, writer: Writer::new(output)?, layouts: Vec::new(), frames: 0 };
    for class in &classes {
        dump.writer.class_name(class.index, class_id(class), &class.name)?;
    }
    let descriptions = classes.iter().map(|class| dump.describe(class)).collect::<Result<Vec<_>>>()?;
    let mut roots = Vec::new();
    for (thread, serial) in world.threads().iter().zip(1..) {
        roots.extend(dump.thread(thread, serial)?);
    }
    vm.heap.for_each_strong_cell(|object| roots.push((id_of(object), Root::Vm)));

    for (class, description) in classes.iter().zip(&descriptions) {
        dump.class(class, description)?;
    }
    let mut outcome = Ok(());
    for_each_object(vm, world, |object| {
        if outcome.is_ok() {
            outcome = dump.object(object);
        }
    });
    outcome?;
    roots.into_iter().try_for_each(|(object, root)| dump.writer.root(object, root))?;
    dump.writer.finish()
}

struct Dump<'a, W> {
    vm: &'a Vm,
    world: &'a World,
    contents: Contents,
    writer: Writer<W>,
    /// By class index: the offset and type of each field, in the order of the file.
    layouts: Vec<Vec<(u32, BasicType)>>,
    frames: Id,
}

fn class_id(class: &Class) -> Id {
    id_of(class.mirror().raw())
}

/// What the VM has added is left out, unless it keeps objects alive.
fn instance_fields(class: &Class) -> impl Iterator<Item = &'static Field> + use<> {
    let is_shown = |field: &&Field| !field.is_injected || field.basic_type == BasicType::Reference;
    class.fields.iter().filter(|field| !field.is_static()).filter(is_shown)
}

impl<W: Write> Dump<'_, W> {
    fn field(&mut self, field: &Field, is_the_vms: bool) -> Result<hprof::Field> {
        let name = if is_the_vms { &[b"<", &*field.name, b">"].concat() } else { &*field.name };
        Ok(hprof::Field { name: self.writer.text(name)?, basic_type: field.basic_type })
    }

    fn describe(&mut self, class: &'static Class) -> Result<ClassDump> {
        let mirror = Stopped::mirror_of(class, self.world);
        let value = |field: &Field| value_at(mirror.bytes(), field.offset as usize, field.basic_type);
        let mut dump = ClassDump {
            id: mirror.id(),
            super_class: class.super_class.map_or(0, class_id),
            ..Default::default()
        };
        for field in class.fields.iter().filter(|field| field.is_static()) {
            dump.statics.push((self.field(field, false)?, value(field)));
        }
        // The format has no place for most fields of the `Class` object itself, so they pass as static.
        for field in instance_fields(mirror.class()).filter(|field| field.basic_type == BasicType::Reference)
        {
            match (field.offset as usize, value(field)) {
                (_, 0) => {}
                (offset, id) if offset == fields::CLASS_LOADER.offset() => dump.loader = id,
                (offset, id) if offset == fields::CLASS_SIGNERS.offset() => dump.signers = id,
                (offset, id) if offset == fields::CLASS_PROTECTION_DOMAIN.offset() => {
                    dump.protection_domain = id
                }
                (_, id) => dump.statics.push((self.field(field, true)?, id)),
            }
        }
        dump.fields = instance_fields(class)
            .map(|field| self.field(field, field.is_injected))
            .collect::<Result<_>>()?;
        Ok(dump)
    }

    fn class(&mut self, class: &'static Class, description: &ClassDump) -> Result<()> {
        let all_fields = class.ancestry().flat_map(instance_fields);
        let layout: Vec<_> = all_fields.map(|field| (field.offset, field.basic_type)).collect();
        let bytes: usize =
            layout.iter().map(|(_, basic_type)| value_size(*basic_type, size_of::<Id>())).sum();
        let index = class.index as usize;
        self.layouts.resize_with(self.layouts.len().max(index + 1), Vec::new);
        self.layouts[index] = layout;
        self.writer.class(description, bytes as u32)?;
        if class.is_unloadable() { Ok(()) } else { self.writer.root(description.id, Root::Class) }
    }

    fn object(&mut self, object: Stopped) -> Result<()> {
        let (id, class) = (object.id(), object.class());
        if !class.is_array() {
            if object.as_class().is_some_and(|mirrored| !mirrored.is_primitive()) {
                return Ok(());
            }
            let (bytes, layout) = (object.bytes(), self.layouts[class.index as usize].iter());
            let values = layout.map(|&(offset, kind)| (kind, value_at(bytes, offset as usize, kind)));
            return self.writer.instance(id, class_id(class), values);
        }
        match (class.basic_type, object.elements()) {
            (BasicType::Reference, elements) => {
                let ids = elements
                    .as_chunks()
                    .0
                    .iter()
                    .map(|bits| id_of(Ref::from_bits(u32::from_ne_bytes(*bits))));
                self.writer.object_array(id, class_id(class), ids)
            }
            (kind, elements) if self.contents == Contents::Names && elements.len() > LONGEST_NAME => {
                self.writer.hollow_array(id, kind, (elements.len() / size_of_type(kind)) as u32)
            }
            (kind, elements) => self.writer.primitive_array(id, kind, elements),
        }
    }

    /// Writes a thread's trace, and returns its roots.
    fn thread(&mut self, thread: &Thread, serial: u32) -> Result<Vec<(Id, Root)>> {
        let others = roots_of(thread, self.world);
        let Some(object) = thread.platform_object().map(|object| id_of(object.raw())) else {
            return Ok(others.into_iter().map(|root| (root, Root::Vm)).collect());
        };
        let frames = thread.frames();
        let ids = frames.iter().map(|frame| self.frame(*frame)).collect::<Result<Vec<_>>>()?;
        let trace = serial + 1;
        self.writer.trace(trace, serial, &ids)?;

        let local = |object, depth| (object, Root::Local { thread: serial, depth });
        let (mut roots, mut depth) = (vec![(object, Root::Thread { thread: serial, trace })], 0);
        self.vm.engine.visit_locals(thread, &mut |frame, object| {
            let is_it = |other: &Frame| other.method == frame.method && other.bci == frame.bci;
            if let Some(further) = frames[depth..].iter().position(is_it).filter(|_| !object.is_null()) {
                depth += further;
                roots.push(local(id_of(object), depth as u32));
            }
        });
        let mut seen: HashSet<Id> = roots.iter().map(|(object, _)| *object).collect();
        roots.extend(others.into_iter().filter(|root| seen.insert(*root)).map(|root| local(root, u32::MAX)));
        Ok(roots)
    }

    fn frame(&mut self, frame: Frame) -> Result<Id> {
        let (method, class) = (frame.method, frame.method.class());
        self.frames += 1;
        let record = StackFrame {
            id: self.frames,
            method: self.writer.text(&method.name)?,
            descriptor: self.writer.text(&method.descriptor)?,
            source_file: self.writer.text(class.source_file().unwrap_or(b"Unknown Source"))?,
            class_serial: class.index,
            line: if method.is_native() { StackFrame::NATIVE } else { frame.line_number() },
        };
        self.writer.frame(record).map(|()| record.id)
    }
}
