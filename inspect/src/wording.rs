//! Numbers and names as people read them.

use rjvm_classfile::descriptor;

/// Such as `91.2 MB`, where a kilobyte has 1024 bytes as in `-Xmx`.
pub fn size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(4);
    let (scaled, unit) =
        (bytes as f64 / (1u64 << (10 * power)) as f64, ["B", "KB", "MB", "GB", "TB"][power as usize]);
    format!("{scaled:.*} {unit}", usize::from(power > 0 && scaled < 99.95))
}

/// With a comma between thousands.
pub fn count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// Such as `1 class` and `2 classes`.
pub fn counted(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", count(number))
}

pub fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

pub fn percent(part: u64, whole: u64) -> String {
    let percent = 100.0 * share(part, whole);
    format!("{percent:.*}%", usize::from(percent < 9.95))
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..0.1 => format!("{:.1} ms", seconds * 1000.0),
        ..1.0 => format!("{:.0} ms", seconds * 1000.0),
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

/// Such as `a, b and c`.
pub fn list(items: impl IntoIterator<Item = String>) -> String {
    match items.into_iter().collect::<Vec<_>>().split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        Some((only, [])) => only.clone(),
        None => String::new(),
    }
}

pub fn capitalised(phrase: &str) -> String {
    let mut letters = phrase.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// A name from a program, made harmless for a terminal and for sentences, which put names in backticks.
pub fn printable(name: &str) -> String {
    const LONGEST: usize = 1000;
    let harmless = |letter: char| {
        if letter.is_control() || letter == '`' { char::REPLACEMENT_CHARACTER } else { letter }
    };
    name.chars().take(LONGEST).map(harmless).collect()
}

/// As Java source writes the class of this internal name.
pub fn source_name(name: &[u8]) -> String {
    printable(&if name.starts_with(b"[") {
        descriptor::external_type(name)
    } else {
        descriptor::external_name(name)
    })
}

/// Whether the JDK has the class of this name, with dots or slashes, rather than a program or a library.
pub fn is_of_jdk(name: &[u8]) -> bool {
    let mut parts = name.split(|&byte| byte == b'.' || byte == b'/');
    matches!((parts.next(), parts.next()), (Some(b"java" | b"jdk" | b"sun"), Some(_)))
}

/// A class's name without its package, or the address that ends a hidden class's.
pub fn short_name(name: &str) -> &str {
    let name = name.split("+0x").next().and_then(|name| name.split(".0x").next()).unwrap_or(name);
    name.rsplit('.').next().unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits() {
        assert_eq!(
            [0, 1023, 1024, 102_390, 5 << 30].map(size),
            ["0 B", "1023 B", "1.0 KB", "100 KB", "5.0 GB"]
        );
        assert_eq!([999, 1000, 20_003_000].map(count), ["999", "1,000", "20,003,000"]);
    }

    #[test]
    fn a_name_cannot_steer_a_terminal() {
        assert_eq!(printable("a\x1b[2J\n`é"), "a\u{FFFD}[2J\u{FFFD}\u{FFFD}é");
    }
}
