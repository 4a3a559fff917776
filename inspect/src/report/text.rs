//! Findings as text for a terminal.

use std::fmt::{self, Display, Formatter};

use super::{Finding, Step};
use crate::wording::{counted, size};

/// Each finding with its paths and details, every line after `indent`.
pub fn findings_text(findings: &[Finding], indent: &str) -> impl Display {
    fmt::from_fn(move |f| {
        for finding in findings {
            writeln!(f, "{indent}{}", finding.headline.replace('`', ""))?;
            for (index, path) in finding.paths.iter().enumerate() {
                if index > 0 {
                    writeln!(f, "{indent}  Another path:")?;
                }
                write_path(f, path, indent)?;
            }
            for detail in &finding.details {
                writeln!(f, "{indent}  {}", detail.replace('`', ""))?;
            }
            if indent.is_empty() {
                writeln!(f)?;
            }
        }
        Ok(())
    })
}

fn write_path(f: &mut Formatter, path: &[Step], indent: &str) -> fmt::Result {
    for (index, Step { reference, class, retained, skipped }) in path.iter().enumerate() {
        if *skipped > 0 {
            writeln!(f, "{indent}      ... {}", counted(*skipped, "more link"))?;
        }
        writeln!(
            f,
            "{indent}    {}{reference} -> {class} ({})",
            if index > 0 { "  " } else { "" },
            size(*retained)
        )?;
    }
    Ok(())
}
