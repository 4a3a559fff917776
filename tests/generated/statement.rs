//! Statements. Whatever leaves a block is under an `if`, so that javac finds nothing unreachable.

use std::ops::Range;

use crate::program::{BUDGET, Generator, Type, Variable};

const SIMPLE: &[&str] = &[
    "$I = $i;",
    "$I += $i;",
    "$I ^= $i;",
    "$I++;",
    "$I <<= $i;",
    "$I *= $d;",
    "$L = $l;",
    "$L += $l;",
    "$L -= $i;",
    "$F = $f;",
    "$D = $d;",
    "$D += $d;",
    "$Z = $z;",
    "BYTES[$x] = (byte) $i;",
    "CHARS[$x] += $i;",
    "shorts[$x] = (short) $i;",
    "$c.b += $i;",
    "$c.c = (char) $i;",
    "$c.s = (short) $l;",
    "$c.next = $c;",
    "$c.any = $o;",
    "objects[$x] = $o;",
    "cell = new Cell($i, $l).link(cell.link(null));",
    "NUMBERS[$x] = round < 250 ? (Object) $i : $o;",
    "System.arraycopy($a, $i & 7, $a, $i & 7, $i & 7);",
    "java.util.Arrays.fill($a, $i & 7, 9, $i);",
    "si += new StringBuilder().append($i).append('x').append($l).toString().hashCode();",
    "CELL_INT.compareAndSet((Cell) $c, $i, $i);",
    "for (long at = round & 3; at < round / 17; at++) sl = sl * 3 + ints[(int) at];",
    "for (long at = $l, end = at + 15; at < end; at++) cell.b += (int) at;",
    "for (long at = 30; at >= 1; at -= 2) sl += java.util.Objects.checkIndex(at * 3 + round / 40, 97L);",
    "si += BYTES[5] + java.nio.ByteBuffer.wrap(BYTES).putInt($i & 7, $i).getShort() + BYTES[5];",
    "si += ((Cell) (round < 270 ? $c : $o)).i;",
];

/// `#` is the counter. None runs more than about `LOOP_PASSES` times.
const LOOPS: &[&str] = &[
    "int # = 0; # < 16; #++",
    "int # = 0; # < ints.length; #++",
    "int # = 15; # >= 0; #--",
    "int # = 1; # <= (si & 15); # += 2",
    "int # = round & 3; # < round / 17; #++",
    "int # = 0; # < 3; #++",
    "int # = 14; # > (round & 7) - 2; # -= 3",
    "int # = 0x7FFFFFF0; # > 0; # += 3",
    "int # = 0x80000008; # < 0; # -= 2",
    "int # = 1; # < 5000; # *= 3",
    "int # = 0; # != (round & 14); # += 2",
    "int # = round & 3; # != 15; #++",
    "int # = 14; # != (round & 7); #--",
];
const LOOP_PASSES: u32 = 12;
/// What loops do with a counter, where a compiler may drop bounds checks.
const ELEMENT_WORK: &[&str] = &[
    "$a[#] += $i;",
    "$I += $a[#];",
    "longs[#] ^= $l;",
    "REALS[#] = $d;",
    "BYTES[#] = (byte) #;",
    "$I = 31 * $i + CHARS[#];",
    "GRID[# & 15][#]++;",
    "if (# > 0) $a[# - 1] = $a[#];",
    "if ((round & 2) == 0) $I += $a[#]; else $c.b ^= #;",
    "if (round % 3 == 0) longs[#] += $l; else if (round % 5 < 2) $I = $I * 3 + $c.i; else $D += #;",
    "if (# < 15 || round > 285) $I -= $a[# + 1];",
];
/// An element type, two arrays of it, and how its elements are combined. `@` is an element, and `%` is invariant.
const KERNELS: &[(&str, [&str; 2], &[&str])] = &[
    ("int", ["ROW", "ints"], &["@ * % + @", "@ << % ^ @", "@ >> % | @ >>> 3", "% - @"]),
    ("long", ["LONG_ROW", "longs"], &["@ + @ ^ %", "@ >>> %", "@ * @", "@ - (@ << 7)"]),
    ("float", ["FLOAT_ROW", "floats"], &["@ * % + @", "@ / 3f - %", "Math.sqrt(@) + 1"]),
    ("double", ["REAL_ROW", "REALS"], &["@ * 0.5 + @", "% - @ / @", "Math.sqrt(@ + %)"]),
    ("byte", ["BYTE_ROW", "BYTES"], &["@ + @ + %", "@ ^ %", "@ >> 1", "@ * @"]),
    ("char", ["CHAR_ROW", "CHARS"], &["@ - % & @", "@ + 1", "@ >>> 2"]),
];
const CAUGHT: &[&str] = &[
    "RuntimeException",
    "ArithmeticException",
    "NullPointerException",
    "IndexOutOfBoundsException",
    "Failure",
    "ClassCastException | ArrayStoreException",
];

impl Generator {
    /// The locals that they declare end up in a digest, so that no computation is dead.
    pub fn statements(&mut self, depth: u32, count: Range<u32>) -> String {
        let outer = self.variables.len();
        let mut text: String = (0..self.random.u32(count)).map(|_| self.statement(depth) + "\n").collect();
        for Variable { name, of, .. } in self.variables.split_off(outer) {
            // A cell whose fields alone are read can be taken apart.
            let digest =
                if of == Type::Cell && self.one_in(2) { format!("{name}.i") } else { of.digest(&name) };
            text += &format!("sl = sl * 31 + {digest};\n");
        }
        text
    }

    fn block(&mut self, depth: u32) -> String {
        format!("{{\n{}}}", self.statements(depth - 1, 1..4))
    }

    fn statement(&mut self, depth: u32) -> String {
        let (may_nest, of) = (depth > 0 && self.cost < BUDGET, self.any_type());
        match self.random.u32(..24) {
            0..3 if may_nest => format!("if ({}) {}", self.condition(1), self.block(depth)),
            3 if may_nest => {
                format!("if ({}) {} else {}", self.condition(1), self.block(depth), self.block(depth))
            }
            4..7 if may_nest && self.repeats <= LOOP_PASSES => self.counted_loop(depth),
            7 if may_nest => self.switch(depth),
            8 | 9 if may_nest => self.attempt(depth),
            10 if may_nest => {
                format!("synchronized ({}) {}", self.expression(Type::Cell, 1), self.block(depth))
            }
            11 => format!("if ({}) {}", self.condition(1), self.leave()),
            12 if self.one_in(2) => self.lambda(),
            20 if self.repeats == 1 => self.kernel(),
            13..17 => {
                let value = self.expression(of, 3);
                format!("{} {} = {value};", of.name(), self.declare(of, true))
            }
            17 | 18 => self.assignment(of).map_or(String::new(), |assignment| assignment + ";"),
            19 => self.call(of, 1).map_or(String::new(), |call| call + ";"),
            _ => {
                let pattern = self.pick(SIMPLE);
                self.fill(pattern, 2)
            }
        }
    }

    fn leave(&mut self) -> String {
        match (self.random.u32(..6), self.random.choice(&self.loops).cloned()) {
            (0 | 1, Some(label)) => format!("break {label};"),
            (2 | 3, Some(label)) => format!("continue {label};"),
            (4, _) => self.fill("if (round % 5 == 0) throw new Failure($i);", 1),
            _ => format!("if (round % 3 == 0) return {};", self.expression(self.result, 1)),
        }
    }

    fn counted_loop(&mut self, depth: u32) -> String {
        let (label, counter, header) =
            (self.fresh_name("loop"), self.declare(Type::Int, false), self.pick(LOOPS));
        self.loops.push(label.clone());
        self.repeats *= LOOP_PASSES;
        let stays_in_range = !header.contains("0x") && !header.contains('*');
        let pattern = if stays_in_range && !self.one_in(4) { self.pick(ELEMENT_WORK) } else { "" };
        let (work, body) = (self.fill(pattern, 0), self.statements(depth - 1, 0..3));
        self.repeats /= LOOP_PASSES;
        self.loops.pop();
        self.variables.pop();
        format!(
            "{label}: for ({}) {{\n{}\n{body}}}",
            header.replace('#', &counter),
            work.replace('#', &counter)
        )
    }

    /// A loop that a compiler may run in vectors, over ranges that overlap, and late on leave their arrays.
    fn kernel(&mut self) -> String {
        let (element, [long, short], patterns) = self.pick(KERNELS);
        let [counter, target, source, shift, factor] =
            ["k", "t", "s", "d", "x"].map(|prefix| self.fresh_name(prefix));
        let (late, value) = (self.late_round(), self.fill("$i", 1));
        let other = self.pick(&[
            long.to_owned(),
            format!("{long}.clone()"),
            format!("round == {late} ? {short} : {long}"),
        ]);
        let distance = self.pick(&["round % 20", "1", "0", "round & 3"]);
        let mut access = || {
            let offset = self.pick(&[String::new(), " + 1".into(), " + 5".into(), format!(" + {shift}")]);
            format!("{}[{counter}{offset}]", self.pick(&[&target, &source]))
        };
        let mut statement = |pattern: &str| {
            let value: String =
                pattern.split_inclusive('@').map(|part| part.replace('@', &access())).collect();
            format!("{} = ({element}) ({});", access(), value.replace('%', &factor))
        };
        let first = late as usize % patterns.len();
        let body: String = patterns[first..].iter().take(2).map(|pattern| statement(pattern)).collect();
        self.cost += 300;
        format!(
            "{{ {element}[] {target} = {long}, {source} = {other}; int {shift} = {distance}, {factor} = {value};
{target}[round % 70] = ({element}) (round * 77); int end{counter} = round == {late} + 1 ? 99 : round % 51;
for (int {counter} = round & 1; {counter} < end{counter}; {counter}++) {{ {body} }}
sl += java.util.Arrays.hashCode({target}) + java.util.Arrays.hashCode({source}); }}"
        )
    }

    fn switch(&mut self, depth: u32) -> String {
        let (key, spread) = (self.fill("$i % 6", 1), self.pick(&[1, 1, 1000]));
        let mut text = format!("switch ({key} * {spread}) {{\n");
        for case in self.random.i32(-2..1)..self.random.i32(1..4) {
            let end = if self.one_in(4) { "" } else { " break;" };
            text += &format!("case {}: {}{end}\n", case * spread, self.block(depth.min(2)));
        }
        format!("{text}default: {}\n}}", self.block(1))
    }

    fn attempt(&mut self, depth: u32) -> String {
        let (body, caught, name) = (self.block(depth), self.pick(CAUGHT), self.fresh_name("e"));
        let note = if caught == "Failure" { format!("{name}.code") } else { format!("kind({name})") };
        let catch =
            format!(" catch ({caught} {name}) {{\nsi += {note};\n{}}}", self.statements(depth - 1, 0..2));
        match self.random.u32(..4) {
            0 => format!("try {body} finally {}", self.block(1)),
            1 => format!("try {body}{catch} finally {}", self.block(1)),
            _ => format!("try {body}{catch}"),
        }
    }

    /// Its body sees a captured value and its parameter.
    fn lambda(&mut self) -> String {
        let (of, function) = (self.any_type(), self.fresh_name("f"));
        let (value, argument) = (self.expression(of, 1), self.expression(Type::Int, 1));
        let outer = std::mem::take(&mut self.variables);
        let (captured, parameter) = (self.declare(of, false), self.declare(Type::Int, false));
        let body = self.expression(Type::Int, 2);
        self.variables = outer;
        format!(
            "{} {captured} = {value};\njava.util.function.IntUnaryOperator {function} = {parameter} -> {body};
si += {function}.applyAsInt({argument});",
            of.name()
        )
    }
}
