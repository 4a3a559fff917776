//! Expressions. A pattern's placeholders stand for expressions of a type: `$i`, `$l`, `$f`, `$d`, `$z`, `$c` (a
//! cell), `$s` (a shape), `$a` (an `int[]`) and `$o`. `$I` and its kin are places to assign to, and `$x` is an
//! index that is nearly always in range.

use crate::program::{BUDGET, Generator, Type};

const INT: &[&str] = &[
    "$i + $i",
    "$i - $i",
    "$i * $i",
    "$i & $i",
    "$i | $i",
    "$i ^ $i",
    "$i << $i",
    "$i >> $i",
    "$i >>> $i",
    "$i + $i",
    "$i / ($i | 1)",
    "$i % ($i | 1)",
    "$i / (round - 280)",
    "$i / 7",
    "$i / -4",
    "$i % 10",
    "$i % 16",
    "$i * 31",
    "$i / -1",
    "- $i",
    "~$i",
    "(int) $l",
    "(int) $f",
    "(int) $d",
    "(int) (byte) $i",
    "(int) (char) $i",
    "(int) (short) $i",
    "$I++",
    "--$I",
    "$I += $i",
    "$I = $i",
    "$a[$x]",
    "$a.length",
    "(int) BYTES[$x]",
    "(int) CHARS[$x]",
    "(int) shorts[$x]",
    "GRID[$x][$x]",
    "$c.i",
    "(int) $c.b",
    "(int) $c.c",
    "(int) $c.s",
    "$c.v",
    "$c.bump($i)",
    "$s.area($i)",
    "$s.area($i)",
    "(Object) $s instanceof Base ? ((Base) shape(0)).side() : 1",
    "((Base) shape(round & 1)).side()",
    "kind($o)",
    "Math.min($i, $i)",
    "Math.max($i, $i)",
    "Math.abs($i)",
    "Math.floorMod($i, 7)",
    "Math.addExact($i >> 1, $i >> 1)",
    "Integer.compare($i, $i)",
    "Long.compare($l, $l)",
    "Double.compare($d, $d)",
    "Integer.compareUnsigned($i, $i)",
    "Integer.bitCount($i)",
    "Long.numberOfTrailingZeros($l)",
    "Integer.numberOfLeadingZeros($i)",
    "Integer.rotateLeft($i, $i)",
    "Integer.reverseBytes($i)",
    "Float.floatToIntBits($f)",
    "Integer.valueOf($i).intValue()",
    "new Pair($i, $l).first()",
    "(int) \"sixteen \\u20ac letters\".charAt($x)",
    "(int) \"some Latin letters\".charAt($x)",
    "(\"n\" + $i).length()",
    "(int) CELL_INT.getAndAdd((Cell) $c, $i)",
    "(int) INT_ELEMENT.getVolatile((int[]) $a, $x)",
    "Math.round($f)",
];
const LONG: &[&str] = &[
    "$l + $l",
    "$l - $l",
    "$l * $l",
    "$l & $l",
    "$l | $l",
    "$l ^ $l",
    "$l << $i",
    "$l >> $i",
    "$l >>> $i",
    "$l / ($l | 1)",
    "$l % ($l | 1)",
    "$l / 10",
    "$l % 8",
    "$l / -1",
    "$l % (round - 290)",
    "- $l",
    "(long) $i",
    "(long) $f",
    "(long) $d",
    "$i & 0xFFFFFFFFL",
    "$L++",
    "$L ^= $l",
    "longs[$x]",
    "$c.l",
    "$s.twice($i)",
    "Math.max($l, $l)",
    "Math.abs($l)",
    "Math.multiplyHigh($l, $l)",
    "Long.rotateRight($l, $i)",
    "bits($d)",
    "blend($l)",
    "new Pair($i, $l).second()",
    "Long.valueOf($l).longValue()",
    "Long.divideUnsigned($l, $l | 1)",
];
const FLOAT: &[&str] = &[
    "$f + $f",
    "$f - $f",
    "$f * $f",
    "$f / $f",
    "$f % 3.5f",
    "- $f",
    "(float) $i",
    "(float) $l",
    "(float) $d",
    "$F += $f",
    "floats[$x]",
    "$c.f",
    "Math.abs($f)",
    "Math.min($f, $f)",
    "Math.max($f, $f)",
];
const DOUBLE: &[&str] = &[
    "$d + $d",
    "$d - $d",
    "$d * $d",
    "$d / $d",
    "$d % 2.5",
    "- $d",
    "(double) $i",
    "(double) $l",
    "(double) $f",
    "$D -= $d",
    "REALS[$x]",
    "$c.d",
    "Math.abs($d)",
    "Math.min($d, $d)",
    "Math.max($d, $d)",
    "Math.sqrt($d)",
    "Math.floor($d)",
    "Math.rint($d)",
    "Math.fma($d, $d, $d)",
    "Math.signum($d)",
    "$d + 0.0",
    "$d * 1.0",
    "0.0 - $d",
];
const BOOLEAN: &[&str] = &[
    "$i < $i",
    "$i <= $i",
    "$i > $i",
    "$i >= $i",
    "$i == $i",
    "$i != $i",
    "$i < 0",
    "($i & 3) == 0",
    "$l < $l",
    "$l >= $l",
    "$l == $l",
    "$f < $f",
    "$f >= $f",
    "$f == $f",
    "$d > $d",
    "$d <= $d",
    "$d != $d",
    "!($d < $d)",
    "$z && $z",
    "$z || $z",
    "$z ^ $z",
    "!$z",
    "$c == $c",
    "$c.next != null",
    "$o == null",
    "$o instanceof Cell",
    "$o instanceof Number",
    "$o instanceof Comparable",
    "$o instanceof int[]",
    "$s instanceof Wide",
    "$s.getClass() == Base.class",
    "$c.z",
];
const CELL: &[&str] = &[
    "new Cell($i, $l)",
    "new Cell($i, $l)",
    "new Cell($i, $l).link($c)",
    "$c.link($c).next",
    "(Cell) (Object) $c",
    "cell.next",
];
const SHAPE: &[&str] =
    &["shape($i)", "shape($i)", "(Shape) new Base()", "(Shape) new Wide()", "(Shape) (Object) $s"];
const INTS: &[&str] =
    &["new int[16 + ($i & 3)]", "$a.clone()", "GRID[$x]", "java.util.Arrays.copyOf($a, 17)", "new int[16]"];
const OBJECT: &[&str] = &[
    "(Object) $c",
    "(Object) $s",
    "(Object) $a",
    "(Object) $i",
    "(Object) $l",
    "objects[$x]",
    "$c.any",
    "(Object) null",
];

const PLACEHOLDERS: [(char, Type); 9] = [
    ('i', Type::Int),
    ('l', Type::Long),
    ('f', Type::Float),
    ('d', Type::Double),
    ('z', Type::Boolean),
    ('c', Type::Cell),
    ('s', Type::Shape),
    ('a', Type::Ints),
    ('o', Type::Object),
];

impl Generator {
    pub fn expression(&mut self, of: Type, depth: u32) -> String {
        self.cost += self.repeats;
        if depth == 0 || self.one_in(if of as usize <= Type::Boolean as usize { 6 } else { 2 }) {
            return self.leaf(of);
        }
        if self.one_in(5)
            && let Some(call) = self.call(of, depth - 1)
        {
            return call;
        }
        if self.one_in(10) {
            let [first, second] = [(); 2].map(|()| self.expression(of, depth - 1));
            return format!("({} ? {first} : {second})", self.condition(depth - 1));
        }
        let pattern = self.pick([INT, LONG, FLOAT, DOUBLE, BOOLEAN, CELL, SHAPE, INTS, OBJECT][of as usize]);
        format!("({})", self.fill(pattern, depth - 1))
    }

    /// Some hold only in late rounds.
    pub fn condition(&mut self, depth: u32) -> String {
        match self.random.u32(..8) {
            0 => format!("round == {}", self.late_round()),
            1 => format!("round > {}", self.late_round()),
            _ => self.expression(Type::Boolean, depth + 1),
        }
    }

    pub fn fill(&mut self, pattern: &str, depth: u32) -> String {
        let mut parts = pattern.split('$');
        let mut text = parts.next().unwrap().to_owned();
        for part in parts {
            let letter = part.chars().next().unwrap();
            text += &match PLACEHOLDERS.iter().find(|(known, _)| known.eq_ignore_ascii_case(&letter)) {
                Some(&(_, of)) if letter.is_lowercase() => self.expression(of, depth),
                Some(&(_, of)) => self.place(of, depth),
                None => self.index(depth),
            };
            text += &part[1..];
        }
        text
    }

    fn index(&mut self, depth: u32) -> String {
        match self.random.u32(..12) {
            0 => format!("(round > {} ? {} : 3)", self.late_round(), self.leaf(Type::Int)),
            1..4 => self.random.u32(..16).to_string(),
            _ => format!("({} & 15)", self.expression(Type::Int, depth)),
        }
    }

    fn variable(&mut self, of: Type, to_assign: bool) -> Option<String> {
        let fitting: Vec<_> =
            self.variables.iter().filter(|it| it.of == of && (it.is_assignable || !to_assign)).collect();
        self.random.choice(fitting).map(|variable| variable.name.clone())
    }

    /// Of a primitive type.
    pub fn place(&mut self, of: Type, depth: u32) -> String {
        if let Some(name) = self.variable(of, true).filter(|_| !self.one_in(3)) {
            return name;
        }
        let pattern = self.pick(match of {
            Type::Int => &["si", "$c.i", "$c.i", "$c.v", "$a[$x]", "$a[$x]", "GRID[$x][$x]"][..],
            Type::Long => &["sl", "$c.l", "longs[$x]"],
            Type::Float => &["sf", "$c.f", "floats[$x]"],
            Type::Double => &["sd", "$c.d", "REALS[$x]"],
            _ => &["sz", "$c.z"],
        });
        self.fill(pattern, depth.min(1))
    }

    /// Assigns to a local of any type, if there is one.
    pub fn assignment(&mut self, of: Type) -> Option<String> {
        Some(format!("{} = {}", self.variable(of, true)?, self.expression(of, 2)))
    }

    fn leaf(&mut self, of: Type) -> String {
        if let Some(name) = self.variable(of, false).filter(|_| !self.one_in(4)) {
            return name;
        }
        let leaves: &[&str] = match of {
            Type::Int => &[
                "si",
                "round",
                "0",
                "1",
                "(-1)",
                "2",
                "5",
                "32",
                "1000",
                "(-40000)",
                "0x7FFFFFFF",
                "0x80000000",
            ],
            Type::Long => &[
                "sl",
                "0L",
                "1L",
                "(-1L)",
                "64L",
                "0x100000000L",
                "0x7FFFFFFFFFFFFFFFL",
                "0x8000000000000000L",
            ],
            Type::Float => &["sf", "0f", "(-0f)", "1f", "2.5f", "3e38f", "Float.NaN"],
            Type::Double => &["sd", "0.0", "(-0.0)", "1.0", "0.3", "1e300", "Double.NaN"],
            Type::Boolean => &["sz", "(round % 3 == 0)"],
            Type::Cell => &["cell", "new Cell(round, 9)"],
            Type::Shape => &["shape(round)"],
            Type::Ints => &["ints"],
            Type::Object => &["((Object) cell)", "((Object) \"text\")"],
        };
        self.pick(leaves).to_owned()
    }

    pub fn call(&mut self, result: Type, depth: u32) -> Option<String> {
        let affordable = self
            .methods
            .iter()
            .filter(|it| it.result == result && self.cost + it.cost * self.repeats < BUDGET);
        let method = self.random.choice(affordable.cloned().collect::<Vec<_>>())?;
        self.cost += method.cost * self.repeats;
        let arguments: Vec<_> =
            method.parameters.iter().map(|&of| self.expression(of, depth.min(1))).collect();
        Some(format!("{}({})", method.name, arguments.join(", ")))
    }
}
