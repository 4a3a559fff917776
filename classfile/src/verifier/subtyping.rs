//! Assignability and least upper bounds. Both load a class only when names cannot decide.

use super::LoadFailed;
use super::rules::Verifier;
use super::types::{Name, Type};

impl Verifier<'_, '_> {
    /// Whether a value of type `from` may be used as a `to`. Any class may be used as any interface:
    /// `invokeinterface` checks at run time.
    #[inline]
    pub(super) fn is_assignable(&mut self, from: Type, to: Type) -> Result<bool, LoadFailed> {
        if from == to || to == Type::TOP { Ok(true) } else { self.is_subtype(from, to) }
    }

    fn is_subtype(&mut self, from: Type, to: Type) -> Result<bool, LoadFailed> {
        let (depth, target) = match (from, to) {
            (Type::NULL, _) => return Ok(to.is_initialised()),
            (Type::Object(..) | Type::Primitives(..), Type::Object(depth, target)) => (depth, target),
            _ => return Ok(false),
        };
        match from {
            Type::Object(dimensions, name) if dimensions == depth => self.is_subclass(name, target),
            _ if from.dimensions() <= depth => Ok(false),
            _ if target == Name::OBJECT => Ok(true),
            _ => Ok(self.is_interface(target)? && matches!(target, Name::CLONEABLE | Name::SERIALIZABLE)),
        }
    }

    fn is_subclass(&mut self, name: Name, target: Name) -> Result<bool, LoadFailed> {
        if target == Name::OBJECT || self.assignable.contains(&(name, target)) {
            return Ok(true);
        }
        let assignable = self.is_interface(target)?
            || self.hierarchy.is_subclass(self.names.text(name), self.names.text(target))?;
        if assignable {
            self.assignable.insert((name, target));
        }
        Ok(assignable)
    }

    fn is_interface(&mut self, name: Name) -> Result<bool, LoadFailed> {
        self.hierarchy.is_interface(self.names.text(name))
    }

    /// The least type that includes two different initialised references.
    pub(super) fn join(&mut self, recorded: Type, incoming: Type) -> Result<Type, LoadFailed> {
        // Seen as an array of references, `int[][]` is one dimension of `Cloneable`.
        let as_objects = |of: Type| match of {
            Type::Object(dimensions, name) => Some((dimensions, name)),
            Type::Primitives(dimensions, _) => Some((dimensions - 1, Name::CLONEABLE)),
            _ => None,
        };
        let Some(first) = as_objects(recorded) else { return Ok(incoming) };
        let Some(second) = as_objects(incoming) else { return Ok(recorded) };
        let (depth, shallower) = if first.0 <= second.0 { first } else { second };
        let holds_arrays = |name| matches!(name, Name::CLONEABLE | Name::SERIALIZABLE);
        let name = match (recorded, incoming) {
            (Type::Object(_, a), Type::Object(_, b)) if first.0 == second.0 => self.join_classes(a, b)?,
            (Type::Object(_, name), _) | (_, Type::Object(_, name)) if first.0 == second.0 => {
                if holds_arrays(name) { name } else { Name::OBJECT }
            }
            _ if holds_arrays(shallower) && recorded.dimensions().min(incoming.dimensions()) == depth => {
                shallower
            }
            _ => Name::OBJECT,
        };
        Ok(Type::Object(depth, name))
    }

    fn join_classes(&mut self, recorded: Name, incoming: Name) -> Result<Name, LoadFailed> {
        if recorded == Name::OBJECT || incoming == Name::OBJECT {
            return Ok(Name::OBJECT);
        }
        if self.is_interface(recorded)? || self.is_interface(incoming)? {
            return Ok(Name::OBJECT);
        }
        let common =
            self.hierarchy.common_superclass(self.names.text(recorded), self.names.text(incoming))?;
        Ok(self.names.intern(common.into()))
    }
}
