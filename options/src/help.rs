//! The help, made from the tables.

use crate::flags::{Flag, Flags, foreign};
use crate::log::{self, Level};
use crate::table::{OPTIONS, Section, Spec, Syntax};

const WIDTH: usize = 100;
const HELP_COLUMN: usize = 30;

const FORMS: [&str; 4] = [
    "[options] <class> [arguments]",
    "[options] -jar <file> [arguments]",
    "[options] -m <module>[/<class>] [arguments]",
    "[options] <source file> [arguments]",
];

const COMMON: [(Section, &str); 4] = [
    (Section::Running, "Running a program"),
    (Section::Modules, "Modules"),
    (Section::Information, "Information"),
    (Section::Own, "Only in rjvm"),
];
const EXTRA: [(Section, &str); 3] =
    [(Section::Extra, "Tuning"), (Section::Inert, "Accepted without effect"), (Section::Refused, "Refused")];

const SOURCES: &str = "`@file` stands for the arguments in that file. `JAVA_TOOL_OPTIONS` and then `JDK_JAVA_OPTIONS` \
    are read before the command line, and `_JAVA_OPTIONS` after it; the last setting wins. `CLASSPATH` is the \
    default class path.";

/// The text of `--help`.
pub fn usage() -> String {
    let forms: Vec<_> = FORMS.iter().map(|form| format!("rjvm {form}")).collect();
    format!("Usage: {}\n{}\n{}", forms.join("\n       "), plain_sections(&COMMON), wrap(SOURCES, 0))
}

/// The text of `-X`.
pub fn extra() -> String {
    let flags: String = Flag::all().iter().map(|flag| plain_row(&flag_synopsis(flag), flag.help)).collect();
    format!("{}\nFlags, with their defaults:\n{flags}", plain_sections(&EXTRA).trim_start())
}

/// The text of `-Xlog:help`.
pub fn logging() -> String {
    let levels = Level::ALL.map(Level::name).join(", ");
    let decorators = log::DECORATORS.map(|(name, short, _)| format!("{name} ({short})")).join(", ");
    let rows = [
        (
            "selection",
            "`tag[+tag...][*][=level]`, or `all`. With `*`, lines that have further tags match too.",
        ),
        ("level", &levels),
        ("output", "`stdout`, `stderr` or `file=<name>`, in which %p is the process id and %t the time"),
        ("decorator", &format!("{decorators}, or none. Default: uptime, level, tags.")),
        ("option", "`filecount=<older files kept>` (default 5), `filesize=<size>` (default 20m)"),
        ("tag", log::TAGS),
    ];
    let rows: String = rows.iter().map(|(name, help)| plain_row(name, help)).collect();
    format!(
        "Usage: -Xlog[:[selection,...][:[output][:[decorator,...][:option,...]]]]\n       -Xlog:disable\n\n{rows}"
    )
}

/// The reference page, in Markdown.
pub fn reference() -> String {
    let cell = |text: &str| text.replace('|', "\\|");
    let row = |first: &str, second: &str| format!("| `{}` | {} |\n", cell(first), cell(second));
    let mut page = "# Options\n\n<!-- Made from the tables in options/src by `make docs`. -->\n\n".to_owned();
    page.extend(FORMS.map(|form| format!("    rjvm {form}\n")));
    page += &format!("\n{SOURCES}\n");
    for (section, title) in COMMON.iter().chain(&EXTRA) {
        page += &format!("\n## {title}\n\n| option | meaning |\n| --- | --- |\n");
        page.extend(specs(*section).map(|spec| row(&synopsis(spec), &help(spec))));
        if *section == Section::Refused {
            let properties =
                [("-Djava.ext.dirs", "`-cp`"), ("-Djava.endorsed.dirs", "`--upgrade-module-path`")];
            page.extend(
                foreign::REMOVED.iter().chain(&properties).map(|(old, new)| row(old, &format!("Use {new}."))),
            );
            page += &row("-XX:StartFlightRecording", "Flight Recorder is not supported.");
        }
    }
    page += "\n## Flags\n\n| flag, with its default | meaning |\n| --- | --- |\n";
    page.extend(Flag::all().iter().map(|flag| row(&flag_synopsis(flag), flag.help)));
    page += "\n## Flags without effect\n\nThese choose or tune a part of HotSpot, and are accepted so that launch \
             scripts keep working. A `*` stands for any letters.\n\n| subject | flags |\n| --- | --- |\n";
    page.extend(
        foreign::INERT
            .iter()
            .map(|(subject, names)| format!("| {subject} | `{}` |\n", names.replace(' ', "` `"))),
    );
    page + "\n## Logging\n\n```text\n" + &logging() + "```\n"
}

/// The manual page, or the completion script for a shell.
pub fn generate(kind: &str) -> Option<String> {
    let words = completion_words().join(" ");
    Some(match kind {
        "man" => manual(),
        "bash" => format!(
            "_rjvm() {{\n    local word=${{COMP_LINE:0:COMP_POINT}}\n    word=${{word##* }}\n    \
             [[ $word == -* ]] || return\n    mapfile -t COMPREPLY < <(compgen -W '{words}' -- \"$word\")\n    \
             # Bash breaks words at a colon.\n    COMPREPLY=(\"${{COMPREPLY[@]#\"${{word%\"${{word##*:}}\"}}\"}}\")\n\
             }}\ncomplete -o default -F _rjvm rjvm\n"
        ),
        "zsh" => {
            format!("#compdef rjvm\nif [[ $PREFIX == -* ]]; then compadd -S '' -- {words}; else _files; fi\n")
        }
        "fish" => format!("complete -c rjvm -n 'string match -q -- \"-*\" (commandline -ct)' -a '{words}'\n"),
        _ => return None,
    })
}

fn completion_words() -> Vec<String> {
    let useful = OPTIONS.iter().filter(|spec| !matches!(spec.section, Section::Inert | Section::Refused));
    let names = useful.flat_map(|spec| spec.names.split(' ')).filter(|name| *name != "-?").map(str::to_owned);
    let flags = Flag::all().iter().flat_map(|flag| match flag.is_boolean() {
        true => vec![format!("-XX:+{}", flag.name), format!("-XX:-{}", flag.name)],
        false => vec![format!("-XX:{}=", flag.name)],
    });
    names.chain(flags).collect()
}

fn manual() -> String {
    let roff = |text: &str| format!("\\&{}\n", text.replace('`', "").replace('-', "\\-"));
    let row = |name: &str, help: &str| format!(".TP\n.B {}{}", roff(name), roff(help));
    let mut page = format!(".TH RJVM 1 \"\" \"rjvm {}\"\n", env!("CARGO_PKG_VERSION"));
    page += ".SH NAME\nrjvm \\- a Java virtual machine that runs on an installed JDK\n.SH SYNOPSIS\n.nf\n";
    page.extend(FORMS.map(|form| roff(&format!("rjvm {form}"))));
    page += &format!(".fi\n.SH DESCRIPTION\n{}", roff(SOURCES));
    for (section, title) in COMMON.iter().chain(&EXTRA) {
        page += &format!(".SH {}\n", title.to_uppercase());
        page.extend(specs(*section).map(|spec| row(&synopsis(spec), &help(spec))));
    }
    page + ".SH FLAGS\n"
        + &Flag::all().iter().map(|flag| row(&flag_synopsis(flag), flag.help)).collect::<String>()
}

fn specs(section: Section) -> impl Iterator<Item = &'static Spec> {
    OPTIONS.iter().filter(move |spec| spec.section == section)
}

fn synopsis(spec: &Spec) -> String {
    let (names, value) = (spec.names.replace(' ', ", "), spec.value);
    match spec.syntax {
        Syntax::Bare | Syntax::Attached => names + value,
        Syntax::Colon => format!("{names}[:{value}]"),
        Syntax::Separate(_) => format!("{names} {value}"),
    }
}

fn help(spec: &Spec) -> String {
    match spec.jdks.start() {
        17 => spec.help.to_owned(),
        first => format!("{} From JDK {first}.", spec.help),
    }
}

fn flag_synopsis(flag: &Flag) -> String {
    match flag.chosen_value(&Flags::default()).as_deref() {
        Some("true") => format!("-XX:+{}", flag.name),
        Some("false") => format!("-XX:-{}", flag.name),
        Some(value) => format!("-XX:{}={}", flag.name, value.trim_end_matches(".000000")),
        None => format!("-XX:{}=<value>", flag.name),
    }
}

fn plain_sections(sections: &[(Section, &str)]) -> String {
    let rows =
        |section| specs(section).map(|spec| plain_row(&synopsis(spec), &help(spec))).collect::<String>();
    sections.iter().map(|&(section, title)| format!("\n{title}:\n{}", rows(section))).collect()
}

fn plain_row(name: &str, help: &str) -> String {
    let (name, help) = (format!("  {name}  "), wrap(help, HELP_COLUMN));
    if name.len() <= HELP_COLUMN {
        name.clone() + &help[name.len()..]
    } else {
        format!("{}\n{help}", name.trim_end())
    }
}

/// Fills indented lines with the words of a text, without its Markdown quotes.
fn wrap(text: &str, indent: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.replace('`', "").split(' ') {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(" ".repeat(indent) + word),
        }
    }
    lines.join("\n") + "\n"
}
