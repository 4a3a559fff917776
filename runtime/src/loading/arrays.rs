//! Array types and primitive types, which have no class file.

use rjvm_classfile::{Access, BasicType, descriptor};
use rjvm_gc::Shape;

use super::build::Lineage;
use crate::exception::names;
use crate::linking::inherited_vtable;
use crate::metadata::{ClassState, MethodArea};
use crate::object::size_of_type;
use crate::{Class, ClassKind, JResult, KnownClass, Symbol, Thread};

impl Thread {
    /// The array type whose elements are of class `component`.
    #[inline]
    pub fn array_class(&self, component: &'static Class) -> JResult<&'static Class> {
        component.array_class.get().map_or_else(|| self.scope(|| self.create_array_class(component)), Ok)
    }

    #[cold]
    fn create_array_class(&self, component: &'static Class) -> JResult<&'static Class> {
        if descriptor::dimensions(&component.name) >= descriptor::MAX_DIMENSIONS
            || component == Class::of_basic_type(BasicType::Void)
        {
            return Err(self.throw_plain(names::ILLEGAL_ARGUMENT_EXCEPTION));
        }
        let name = [b"[", &component.descriptor()[..]].concat();
        let object = self.known_class(KnownClass::Object)?;
        let vtable = inherited_vtable(Some(object));
        let class = Lineage {
            name: if component.element_class().is_hidden {
                Symbol::unique(component.arena, &name)
            } else {
                component.arena.symbol(&name)
            },
            kind: ClassKind::Array,
            access: component.access & Access::PUBLIC | Access::ABSTRACT | Access::FINAL,
            loader: component.loader,
            package: component.package,
            arena: component.arena,
            super_class: Some(object),
            interfaces: &[
                self.known_class(KnownClass::Cloneable)?,
                self.known_class(KnownClass::Serializable)?,
            ],
        }
        .allocate(vtable.len());
        class.set_vtable(&vtable);
        class.component = Some(component);
        class.basic_type = if component.is_primitive() { component.basic_type } else { BasicType::Reference };
        let shape = match class.basic_type {
            BasicType::Reference => Shape::ReferenceArray,
            primitive => Shape::PrimitiveArray { element_shift: size_of_type(primitive).ilog2() as u8 },
        };
        let class = self.finish_synthetic(class, shape)?;
        if class.is_unloadable() {
            self.keep_with_class(component, class.mirror())?;
        }
        Ok(component.array_class.set_once(class))
    }

    pub(super) fn create_primitive_classes(&self) -> JResult<()> {
        use BasicType::*;
        let object = self.known_class(KnownClass::Object)?;
        let primitives = &MethodArea::get().primitives;
        primitives[Reference as usize].set_once(object);
        for basic_type in [Boolean, Byte, Char, Short, Int, Long, Float, Double, Void] {
            let class = Lineage {
                name: Symbol::new(basic_type.java_name()),
                kind: ClassKind::Primitive,
                access: Access::PUBLIC | Access::ABSTRACT | Access::FINAL,
                loader: object.loader,
                package: object.package,
                arena: object.arena,
                super_class: None,
                interfaces: &[],
            }
            .allocate(0);
            class.basic_type = basic_type;
            let shape = Shape::Instance { size: object.instance_size, references: &[] };
            primitives[basic_type as usize].set_once(self.finish_synthetic(class, shape)?);
        }
        Ok(())
    }

    fn finish_synthetic(&self, class: &'static mut Class, shape: Shape) -> JResult<&'static Class> {
        class.index = self.register_shape(class, shape)?;
        class.set_state(ClassState::Initialized);
        let class: &'static Class = class;
        self.create_mirror(class)?;
        if std::ptr::eq(class.arena, class.loader.arena) {
            class.loader.defined.push(class.arena, class);
        }
        Ok(class)
    }
}
