//! `Method`, `Constructor`, `Field` and `RecordComponent` objects, to and from metadata.
//!
//! Their fields are set directly, which is much faster than running their constructors.

use rjvm_classfile::attributes::{self, RecordComponent};
use rjvm_classfile::{Access, Attributes, descriptor};
use rjvm_runtime::{Class, Field, JResult, KnownClass, Method, Obj, Thread, fields};

const ANNOTATIONS: &str = "RuntimeVisibleAnnotations";
const PARAMETER_ANNOTATIONS: &str = "RuntimeVisibleParameterAnnotations";
pub(super) const TYPE_ANNOTATIONS: &str = "RuntimeVisibleTypeAnnotations";

/// The method or constructor that an `Executable` stands for.
pub(crate) fn method_of(executable: Obj) -> &'static Method {
    let (class, slot) = match executable.class().is(KnownClass::Method) {
        true => (fields::METHOD_CLASS, fields::METHOD_SLOT),
        false => (fields::CONSTRUCTOR_CLASS, fields::CONSTRUCTOR_SLOT),
    };
    &executable.get_class(class).expect("a member has a class").methods[executable.get(slot) as usize]
}

pub(crate) fn field_of(field: Obj) -> &'static Field {
    let class = field.get_class(fields::FIELD_CLASS).expect("a member has a class");
    &class.fields[field.get(fields::FIELD_SLOT) as usize]
}

/// A new `Method` or `Constructor`.
pub(crate) fn reflect_method(thread: &Thread, method: &'static Method) -> JResult<Obj> {
    let class = method.class();
    thread.scope_returning(|| {
        let parameters =
            descriptor::parameters(method.descriptor.bytes()).collect::<smallvec::SmallVec<[_; 8]>>();
        let parameters = class_array(thread, parameters, |name| thread.load_type(class.loader, name))?;
        let exceptions = attributes::indices(method.attribute("Exceptions").unwrap_or_default());
        let exceptions = class_array(thread, exceptions, |index| thread.resolve_class(class, index))?;
        let signature = generic_signature(thread, class, method.attributes)?;
        let annotations = bytes_or_null(thread, method.attribute(ANNOTATIONS))?;
        let parameter_annotations = bytes_or_null(thread, method.attribute(PARAMETER_ANNOTATIONS))?;
        let modifiers = method_modifiers(method);
        if method.is_initializer() {
            let object = thread.instantiate(thread.known_class(KnownClass::Constructor)?)?;
            object.set_object(fields::CONSTRUCTOR_CLASS, class.mirror());
            object.set(fields::CONSTRUCTOR_SLOT, method.index.into());
            object.set(fields::CONSTRUCTOR_MODIFIERS, modifiers);
            object.set_object(fields::CONSTRUCTOR_PARAMETERS, parameters);
            object.set_object(fields::CONSTRUCTOR_EXCEPTIONS, exceptions);
            object.set_object(fields::CONSTRUCTOR_SIGNATURE, signature);
            object.set_object(fields::CONSTRUCTOR_ANNOTATIONS, annotations);
            object.set_object(fields::CONSTRUCTOR_PARAMETER_ANNOTATIONS, parameter_annotations);
            return Ok(object);
        }
        let result = thread.load_type(class.loader, descriptor::return_type(method.descriptor.bytes()))?;
        let object = thread.instantiate(thread.known_class(KnownClass::Method)?)?;
        object.set_object(fields::METHOD_CLASS, class.mirror());
        object.set(fields::METHOD_SLOT, method.index.into());
        object.set(fields::METHOD_MODIFIERS, modifiers);
        object.set_object(fields::METHOD_NAME, thread.intern_mutf8(&method.name)?);
        object.set_object(fields::METHOD_RETURN_TYPE, result.mirror());
        object.set_object(fields::METHOD_PARAMETERS, parameters);
        object.set_object(fields::METHOD_EXCEPTIONS, exceptions);
        object.set_object(fields::METHOD_SIGNATURE, signature);
        object.set_object(fields::METHOD_ANNOTATIONS, annotations);
        object.set_object(fields::METHOD_PARAMETER_ANNOTATIONS, parameter_annotations);
        object.set_object(
            fields::METHOD_DEFAULT,
            bytes_or_null(thread, method.attribute("AnnotationDefault"))?,
        );
        Ok(object)
    })
}

/// A new `Field`.
pub(crate) fn reflect_field(thread: &Thread, field: &'static Field) -> JResult<Obj> {
    let class = field.class();
    thread.scope_returning(|| {
        let field_type = thread.load_type(class.loader, &field.descriptor)?;
        let object = thread.instantiate(thread.known_class(KnownClass::Field)?)?;
        object.set_object(fields::FIELD_CLASS, class.mirror());
        object.set(fields::FIELD_SLOT, field.index.into());
        object.set(fields::FIELD_MODIFIERS, field_modifiers(field));
        object.set_flag(fields::FIELD_TRUSTED_FINAL, field.is_trusted_final());
        object.set_object(fields::FIELD_NAME, thread.intern_mutf8(&field.name)?);
        object.set_object(fields::FIELD_TYPE, field_type.mirror());
        object.set_object(fields::FIELD_SIGNATURE, generic_signature(thread, class, field.attributes)?);
        object.set_object(fields::FIELD_ANNOTATIONS, bytes_or_null(thread, field.attribute(ANNOTATIONS))?);
        Ok(object)
    })
}

pub(super) fn reflect_component(
    thread: &Thread,
    class: &'static Class,
    component: RecordComponent,
) -> JResult<Obj> {
    let [name, descriptor] =
        [component.name, component.descriptor].map(|index| class.pool.utf8(index).unwrap_or_default());
    let accessor = class.method(name, [b"()", descriptor].concat());
    let bytes = |attribute| bytes_or_null(thread, component.attributes.find(class.pool, attribute));
    let object = thread.instantiate(thread.known_class(KnownClass::RecordComponent)?)?;
    object.set_object(fields::COMPONENT_CLASS, class.mirror());
    object.set_object(fields::COMPONENT_NAME, thread.intern_mutf8(name)?);
    object.set_object(fields::COMPONENT_TYPE, thread.load_type(class.loader, descriptor)?.mirror());
    object.set_object(
        fields::COMPONENT_ACCESSOR,
        accessor.map(|method| reflect_method(thread, method)).transpose()?,
    );
    object.set_object(fields::COMPONENT_SIGNATURE, generic_signature(thread, class, component.attributes)?);
    object.set_object(fields::COMPONENT_ANNOTATIONS, bytes(ANNOTATIONS)?);
    object.set_object(fields::COMPONENT_TYPE_ANNOTATIONS, bytes(TYPE_ANNOTATIONS)?);
    Ok(object)
}

/// The access flags that mean something for a method.
pub(crate) fn method_modifiers(method: &Method) -> i32 {
    (method.access - Access::INTERFACE - Access::ANNOTATION - Access::ENUM - Access::MODULE).bits().into()
}

/// The access flags that mean something for a field.
pub(crate) fn field_modifiers(field: &Field) -> i32 {
    let of_others =
        Access::SYNCHRONIZED | Access::NATIVE | Access::INTERFACE | Access::ABSTRACT | Access::STRICT;
    (field.access - of_others - Access::ANNOTATION - Access::MODULE).bits().into()
}

/// The text of the `Signature` attribute among those of `class` or one of its members.
pub(crate) fn generic_signature(thread: &Thread, class: &Class, list: Attributes) -> JResult<Option<Obj>> {
    let text =
        list.find(class.pool, "Signature").and_then(attributes::index).and_then(|at| class.pool.utf8(at));
    text.map(|text| thread.new_string_mutf8(text)).transpose()
}

pub(crate) fn bytes_or_null(thread: &Thread, bytes: Option<&[u8]>) -> JResult<Option<Obj>> {
    bytes.map(|bytes| thread.new_primitive_array(bytes)).transpose()
}

/// A `Class[]` with the class that `resolve` gives for each item.
pub(crate) fn class_array<T>(
    thread: &Thread,
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    mut resolve: impl FnMut(T) -> JResult<&'static Class>,
) -> JResult<Obj> {
    thread
        .collect_array(thread.known_class(KnownClass::Class)?, items, |item| resolve(item).map(Class::mirror))
}
