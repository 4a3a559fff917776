//! Refusals, worded and printed as the `java` launcher and HotSpot do.

use std::io::Write;

const NO_VM: &str = "Error: Could not create the Java Virtual Machine.\n\
                     Error: A fatal exception has occurred. Program will exit.\n";

/// Why the options were refused. The process then exits with status 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OptionError {
    /// The launcher's own complaint.
    #[error("Error: {0}")]
    Launcher(String),
    /// A VM option is unknown or has a bad value.
    #[error("{0}")]
    Invalid(String),
    /// The same, where HotSpot writes the reason to standard output.
    #[error("{0}")]
    Unsupported(String),
    /// The options are well formed, but no VM can start with them.
    #[error("Error occurred during initialization of VM\n{0}")]
    Initialization(String),
    /// A `-Xlog` option is wrong; each reason is a line of the log.
    #[error("Invalid -Xlog option '{option}': {}", reasons.join(" "))]
    Log { option: String, reasons: Vec<String> },
}

impl OptionError {
    /// What `java` prints on standard output and on standard error.
    pub fn texts(&self) -> (String, String) {
        match self {
            OptionError::Launcher(_) => (String::new(), format!("{self}\n")),
            OptionError::Invalid(_) => (String::new(), format!("{self}\n{NO_VM}")),
            OptionError::Unsupported(_) => (format!("{self}\n"), NO_VM.to_owned()),
            OptionError::Initialization(_) => (format!("{self}\n"), String::new()),
            OptionError::Log { option, reasons } => (
                reasons.iter().map(|reason| format!("[0.000s][error][logging] {reason}\n")).collect(),
                format!("Invalid -Xlog option '{option}', see error log for details.\n{NO_VM}"),
            ),
        }
    }

    /// Prints [`texts`](Self::texts). A closed stream is no further error.
    pub fn print(&self) {
        let (output, errors) = self.texts();
        let _ = std::io::stdout().write_all(output.as_bytes());
        let _ = std::io::stderr().write_all(errors.as_bytes());
    }
}

pub(crate) type Result<T = ()> = std::result::Result<T, OptionError>;
