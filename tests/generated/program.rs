//! A whole program: classes of its own, methods that call earlier ones, and a driver that varies the arguments.
//!
//! Every program ends, and computes the same on every JVM. Its behaviour changes in late rounds, when a subclass
//! is loaded and branches are first taken, so that a compiler's guesses fail.

use fastrand::Rng;

pub const ROUNDS: u32 = 300;
/// A rough limit on the operations in one call of a method.
pub const BUDGET: u32 = 1500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Int,
    Long,
    Float,
    Double,
    Boolean,
    Cell,
    Shape,
    Ints,
    Object,
}

impl Type {
    /// With the commoner ones repeated.
    const WEIGHTED: [Type; 14] = {
        use Type::*;
        [Int, Int, Int, Int, Long, Long, Float, Double, Boolean, Cell, Cell, Shape, Ints, Object]
    };

    pub fn name(self) -> &'static str {
        ["int", "long", "float", "double", "boolean", "Cell", "Shape", "int[]", "Object"][self as usize]
    }

    /// An expression that sums up `value` in a long.
    pub fn digest(self, value: &str) -> String {
        match self {
            Self::Int | Self::Long => value.to_owned(),
            Self::Float | Self::Double => format!("bits({value})"),
            Self::Boolean => format!("({value} ? 1 : 0)"),
            Self::Cell => format!("({value} == null ? 0 : {value}.digest())"),
            Self::Ints => format!("java.util.Arrays.hashCode({value})"),
            Self::Shape | Self::Object => format!("kind({value})"),
        }
    }
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub of: Type,
    /// Loop counters and what lambdas capture are not.
    pub is_assignable: bool,
}

#[derive(Clone)]
pub struct Method {
    pub name: String,
    pub parameters: Vec<Type>,
    pub result: Type,
    pub cost: u32,
}

pub struct Generator {
    pub random: Rng,
    pub methods: Vec<Method>,
    /// Those in scope.
    pub variables: Vec<Variable>,
    /// The labels of the enclosing loops.
    pub loops: Vec<String>,
    /// How often the code being written may run in one call, and what the method has cost so far.
    pub repeats: u32,
    pub cost: u32,
    pub result: Type,
    names: u32,
}

pub fn class_name(seed: u64) -> String {
    format!("Program{seed}")
}

pub fn generate(seed: u64) -> String {
    let mut generator = Generator {
        random: Rng::with_seed(seed),
        methods: Vec::new(),
        variables: Vec::new(),
        loops: Vec::new(),
        repeats: 1,
        cost: 0,
        result: Type::Int,
        names: 0,
    };
    let (class, shapes) = (class_name(seed), generator.shapes());
    let methods: String = (0..generator.random.u32(2..6)).map(|_| generator.method()).collect();
    let driver = generator.driver();
    format!(
        "public class {class} extends Support implements java.util.function.LongSupplier {{
static int round, si = 3; static long sl = 5; static float sf = 0.5f; static double sd = 2.5; static boolean sz;
static final byte[] BYTES = new byte[16]; static final char[] CHARS = new char[16]; static short[] shorts = new short[16];
static long[] longs = new long[16]; static float[] floats = new float[16]; static final double[] REALS = new double[16];
static int[] ints = new int[16]; static final int[][] GRID = new int[16][16]; static Cell cell = new Cell(1, 2);
static int[] ROW = new int[70]; static long[] LONG_ROW = new long[70]; static float[] FLOAT_ROW = new float[70];
static double[] REAL_ROW = new double[70]; static byte[] BYTE_ROW = new byte[70]; static char[] CHAR_ROW = new char[70];
static Object[] objects = new Object[16]; static final Object[] NUMBERS = new Number[16];
{shapes}{methods}{driver}}}
"
    )
}

impl Generator {
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    pub fn any_type(&mut self) -> Type {
        self.pick(&Type::WEIGHTED)
    }

    pub fn fresh_name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn declare(&mut self, of: Type, is_assignable: bool) -> String {
        let name = self.fresh_name("v");
        self.variables.push(Variable { name: name.clone(), of, is_assignable });
        name
    }

    /// A round after the code has become hot.
    pub fn late_round(&mut self) -> u32 {
        self.random.u32(ROUNDS / 2..ROUNDS)
    }

    fn shapes(&mut self) -> String {
        let mut area = || {
            self.pick(&["x + size", "x * size", "x ^ size++", "size - x", "x / (size | 1)", "size = x >> 3"])
        };
        let [base, wide, late, other] = [area(), area(), area(), area()];
        let (late_round, kinds) = (self.late_round(), self.random.u32(1..4));
        format!(
            "interface Shape {{ int area(int x); default long twice(int x) {{ return 2L * area(x); }} }}
static class Base implements Shape {{ int size = 3; public int area(int x) {{ return {base}; }} int side() {{ return size; }} }}
static class Wide extends Base {{ public int area(int x) {{ return {wide}; }} }}
static class Late extends Base {{ public int area(int x) {{ return {late}; }} int side() {{ return 7; }} static Shape make() {{ return new Late(); }} }}
static class Other implements Shape {{ int size = 5; public int area(int x) {{ return {other}; }} public long twice(int x) {{ return x; }} }}
static Shape shape(int x) {{
if (round > {late_round} && (x & 1) == 0) return Late.make();
return switch ((x >>> 1) % {kinds}) {{ case 0 -> new Base(); case 1 -> new Wide(); default -> new Other(); }};
}}
"
        )
    }

    fn method(&mut self) -> String {
        (self.variables, self.cost, self.result) = (Vec::new(), 0, self.any_type());
        let parameters: Vec<Type> = (0..self.random.u32(1..8)).map(|_| self.any_type()).collect();
        let declared: Vec<_> =
            parameters.iter().map(|&of| format!("{} {}", of.name(), self.declare(of, true))).collect();
        let (name, result) = (self.fresh_name("m"), self.result);
        let modifier = if self.one_in(8) { "synchronized " } else { "" };
        let body = self.statements(3, 2..9);
        let value = self.expression(result, 2);
        self.methods.push(Method { name: name.clone(), parameters, result, cost: self.cost + 5 });
        format!(
            "static {modifier}{} {name}({}) {{\n{body}return {value};\n}}\n",
            result.name(),
            declared.join(", ")
        )
    }

    fn argument(&mut self, of: Type) -> String {
        let (step, late) = (self.random.u32(1..5), self.late_round());
        let edge = |table: &str| format!("{table}[round / {step} % {table}.length]");
        match of {
            Type::Int if self.one_in(2) => edge("INTS"),
            Type::Int => format!("round > {late} ? {} : round % 16", edge("INTS")),
            Type::Long => edge("LONGS"),
            Type::Float => format!("(float) {}", edge("DOUBLES")),
            Type::Double => edge("DOUBLES"),
            Type::Boolean => format!("round % {step} == 0"),
            Type::Cell => {
                format!("round == {late} ? null : round % {step} == 0 ? cell : new Cell(round, sl)")
            }
            Type::Shape => format!("round == {late} ? null : shape(round)"),
            Type::Ints => format!("round == {late} ? null : round > {late} ? new int[round % 20] : ints"),
            Type::Object => {
                format!("round > {late} ? (Object) \"late\" : round % {step} == 0 ? cell : (Object) round")
            }
        }
    }

    fn driver(&mut self) -> String {
        let mut calls = String::new();
        for method in self.methods.clone() {
            let arguments: Vec<_> = method.parameters.iter().map(|&of| self.argument(of)).collect();
            let (name, arguments, result) = (method.name, arguments.join(", "), method.result);
            calls += &format!(
                "try {{ {} result = {name}({arguments}); digest = mix(digest, {}); }}
catch (RuntimeException e) {{ digest = mix(digest, round % 16 == 0 ? where(e) : kind(e)); }}\n",
                result.name(),
                result.digest("result"),
            );
        }
        format!(
            "public long getAsLong() {{
long digest = 0;
for (round = 0; round < {ROUNDS}; round++) {{
cell.next = cell; if (round % 8 == 0) {{ si += round; sd = round; sf = -round; ints[round / 8 % 16] = round; }}
{calls}digest = mix(mix(mix(digest, si + sl), bits(sf) + bits(sd)), sz ? 1 : cell.digest());
if (Thread.holdsLock(cell) || Thread.holdsLock(getClass())) throw new AssertionError();
}}
return mix(digest, java.util.Arrays.deepHashCode(new Object[] {{BYTES, CHARS, shorts, longs, floats, REALS, ints, GRID}}));
}}
"
        )
    }
}
