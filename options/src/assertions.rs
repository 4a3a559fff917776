//! Which classes run their `assert` statements.

/// One `-ea:name` or `-da:name`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directive {
    /// A class or package with dots. The unnamed package is the empty string.
    pub name: String,
    pub enabled: bool,
}

/// The assertion options, in the order given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assertions {
    /// Set by a bare `-ea` or `-da`.
    pub user_default: bool,
    /// Set by `-esa` or `-dsa`.
    pub system_default: bool,
    pub classes: Vec<Directive>,
    pub packages: Vec<Directive>,
}

impl Assertions {
    /// The last directive for the class decides, else the last for its closest package, else the
    /// default. `system` says that the bootstrap loader defined the class.
    pub fn enabled_for(&self, internal_class_name: &[u8], system: bool) -> bool {
        let last = |directives: &[Directive], name: &[u8]| {
            let dotted = || name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte });
            directives
                .iter()
                .rfind(|directive| directive.name.bytes().eq(dotted()))
                .map(|found| found.enabled)
        };
        let name = internal_class_name;
        let mut package_ends = (0..name.len()).rev().filter(|&at| name[at] == b'/');
        last(&self.classes, name)
            .or_else(|| package_ends.find_map(|end| last(&self.packages, &name[..end])))
            .or_else(|| last(&self.packages, b"").filter(|_| !name.contains(&b'/')))
            .unwrap_or(if system { self.system_default } else { self.user_default })
    }

    pub(crate) fn add(&mut self, target: &str, enabled: bool) {
        let directive = |name: &str| Directive { name: name.replace('/', "."), enabled };
        match target.strip_suffix("...") {
            Some(package) => self.packages.push(directive(package)),
            None if target.is_empty() => self.user_default = enabled,
            None => self.classes.push(directive(target)),
        }
    }
}
