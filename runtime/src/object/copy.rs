//! `System.arraycopy`.

use rjvm_classfile::BasicType;
use rjvm_gc::header::ARRAY_DATA_OFFSET;
use rjvm_gc::{Ref, barrier};

use super::size_of_type;
use crate::exception::names;
use crate::{Class, JResult, Obj, Thread};

/// Copies, if the arguments are in order and no element needs a type check. Otherwise it does
/// nothing and returns false.
///
/// # Safety
/// Both references are null or current.
#[inline]
pub unsafe fn try_copy_array(from: Ref, from_index: i32, to: Ref, to_index: i32, length: i32) -> bool {
    if from.is_null() || to.is_null() || (from_index | to_index | length) < 0 {
        return false;
    }
    let (from_index, to_index, length) = (from_index as usize, to_index as usize, length as usize);
    // SAFETY: the objects are live; they are read as arrays, and within bounds, only once that is checked.
    unsafe {
        let (from_class, to_class) =
            (Class::with_index(from.class_index()), Class::with_index(to.class_index()));
        if !to_class.is_array()
            || !(from_class == to_class || from_class.is_subtype_of(to_class))
            || from_index + length > from.array_length() as usize
            || to_index + length > to.array_length() as usize
        {
            return false;
        }
        let size = size_of_type(to_class.basic_type);
        let from = from.field::<u8>(ARRAY_DATA_OFFSET + from_index * size);
        let to = to.field::<u8>(ARRAY_DATA_OFFSET + to_index * size);
        match to_class.basic_type {
            BasicType::Reference => barrier::copy(from.cast(), to.cast(), length),
            _ => to.copy_from(from, length * size),
        }
    }
    true
}

impl Thread {
    /// What `System.arraycopy` does.
    #[inline]
    pub fn copy_array(&self, from: Obj, from_index: i32, to: Obj, to_index: i32, length: i32) -> JResult<()> {
        // SAFETY: the references were just read from handles.
        if unsafe { try_copy_array(from.raw(), from_index, to.raw(), to_index, length) } {
            return Ok(());
        }
        if let Some(problem) = type_problem(from.class(), to.class()) {
            return Err(self.throw_new(names::ARRAY_STORE_EXCEPTION, format!("arraycopy: {problem}")));
        }
        if let Some(problem) =
            range_problem([("source", from, from_index), ("destination", to, to_index)], length)
        {
            return Err(
                self.throw_new(names::ARRAY_INDEX_OUT_OF_BOUNDS_EXCEPTION, format!("arraycopy: {problem}"))
            );
        }
        self.copy_checking_elements(from, from_index as usize, to, to_index as usize, length as usize)
    }

    /// The arrays hold references, and differ in type, so they cannot overlap.
    fn copy_checking_elements(
        &self,
        from: Obj,
        from_index: usize,
        to: Obj,
        to_index: usize,
        length: usize,
    ) -> JResult<()> {
        let [source, target] =
            [from, to].map(|array| array.class().component.expect("an array has a component"));
        // SAFETY: the range was checked, and no safepoint comes before the copy.
        let copied = unsafe {
            let elements = from.raw().field::<Ref>(ARRAY_DATA_OFFSET).add(from_index);
            let places = to.raw().field::<Ref>(ARRAY_DATA_OFFSET).add(to_index);
            // Each element is read once, so a racing store cannot slip past the check.
            let (mut copied, mut last_fitting) = (0, target.index);
            while copied < length {
                let element = elements.add(copied).read_volatile();
                if !element.is_null() && element.class_index() != last_fitting {
                    last_fitting = element.class_index();
                    if !Class::with_index(last_fitting).is_subtype_of(target) {
                        break;
                    }
                }
                barrier::store(places.add(copied), element);
                copied += 1;
            }
            copied
        };
        if copied == length {
            return Ok(());
        }
        let problem = if target.is_subtype_of(source) {
            format!(
                "element type mismatch: can not cast one of the elements of {source}[] to the type of the destination \
                 array, {target}"
            )
        } else {
            format!("type mismatch: can not copy {source}[] into {target}[]")
        };
        Err(self.throw_new(names::ARRAY_STORE_EXCEPTION, format!("arraycopy: {problem}")))
    }
}

fn element_name(array_class: &Class) -> &'static str {
    match array_class.basic_type {
        BasicType::Reference => "object array",
        primitive => primitive.java_name(),
    }
}

fn type_problem(from: &Class, to: &Class) -> Option<String> {
    if !from.is_array() {
        Some(format!("source type {from} is not an array"))
    } else if !to.is_array() {
        Some(format!("destination type {to} is not an array"))
    } else {
        (from.basic_type != to.basic_type).then(|| {
            format!("type mismatch: can not copy {}[] into {}[]", element_name(from), element_name(to))
        })
    }
}

fn range_problem(sides: [(&str, Obj, i32); 2], length: i32) -> Option<String> {
    let outside = |(side, array, index): (&str, Obj, i64)| {
        format!("{side} index {index} out of bounds for {}[{}]", element_name(array.class()), array.length())
    };
    let at =
        |offset: i32| sides.map(|(side, array, index)| (side, array, i64::from(index) + i64::from(offset)));
    if let Some(side) = at(0).into_iter().find(|(.., index)| *index < 0) {
        return Some(outside(side));
    }
    if length < 0 {
        return Some(format!("length {length} is negative"));
    }
    let side = at(length).into_iter().find(|(_, array, end)| *end > array.length() as i64)?;
    Some(format!("last {}", outside(side)))
}
