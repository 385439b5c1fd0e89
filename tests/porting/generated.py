"""Seeded Java expressions of every primitive type, kept small enough that no int overflows."""

import random

VARIABLES = """int i = 7, j = -3, zero = 0; long l = -11L; double d = 2.5, e = -0.125; char c = 'k';
        boolean t = true; String s = " a,b;;c,, ", none = null, wide = "x😀y"; Integer boxed = 5; Object any = 1.0;"""

LEAVES = {
    "int": ["i", "j", "zero", "boxed", "2", "-7", "0x1F", "c", "s.length()"],
    "long": ["l", "3L", "-20L"],
    "double": ["d", "e", "0.0", "1e7", "0.001", "-3.0"],
    "char": ["c", "'a'", "'\\''", "'Z'"],
    "boolean": ["t", "false"],
    "String": ["s", "wide", '""', '"a\\"{b}\\\\"', '"12"', '"%\\n"', '"it\'s"'],
    "any": ["none", "any", "boxed", "java.util.List.of(1, true)"],
}
FORMS = {
    "int": [
        "({int} + {int})",
        "({int} - {int})",
        "({int} % 9 * {int} % 99)",
        "({int} / {int})",
        "({int} % {int})",
        "(- {int})",
        "(~{int})",
        "({int} & {int})",
        "({int} | {int})",
        "({int} ^ {int})",
        "({int} >> {int})",
        "(({int} >>> {int}) % 50)",
        "(({int} << {int}) % 50)",
        "((int) {double} % 99)",
        "((byte) ({int} * 9) + 0)",
        "({boolean} ? {int} + 0 : {int} + 0)",
        "({char} - {char})",
        "Math.max({int}, {int})",
        "Math.abs({int})",
        "{String}.indexOf({char})",
        "{String}.length()",
        "({String}.compareTo({String}) % 99)",
        "(i++)",
        "(--j)",
        "(i += {int} % 5)",
        "(j /= {int})",
        "(zero = {int} % 3)",
    ],
    "long": [
        "({long} + {int})",
        "({long} / {int})",
        "({int} % {long})",
        "((long) {double} % 999)",
        "(Math.round({double}) % 999)",
    ],
    "double": [
        "({double} + {int})",
        "({double} * {double})",
        "({int} / {double})",
        "({double} / {long})",
        "({double} % {double})",
        "((double) {int})",
        "({boolean} ? {int} : {double})",
        "Math.floor({double})",
        "(d -= {int})",
        "(- {double})",
        "Math.min({double}, {int})",
    ],
    "char": [
        "((char) ('a' + Math.abs({int}) % 26))",
        "({boolean} ? {char} : {char})",
        "Character.toUpperCase({char})",
        "(c++)",
    ],
    "boolean": [
        "({int} < {double})",
        "({int} + 0 == {long})",
        "({char} >= {int})",
        "(!{boolean})",
        "({boolean} && {boolean})",
        "({boolean} || {boolean})",
        "({boolean} ^ {boolean})",
        "({boolean} == {boolean})",
        "{String}.equals({any})",
        "({double} != {double})",
        "(!({double} < {double}))",
        "{String}.contains({String})",
        "{String}.isBlank()",
    ],
    "String": [
        "({String} + {any})",
        "({any} + {String})",
        "({int} + {int} + {String} + {char})",
        "{String}.trim()",
        "({boolean} ? {String} : {String})",
        "String.valueOf({double})",
        'String.format("%s|%d", {any}, {long})',
        'String.format("%8.2f %b", {double}, {any})',
        'String.join("/", {String}.split("[,;]"))',
        "{String}.replace({char}, {char})",
        "{String}.toUpperCase()",
        "s.substring({int})",
    ],
}
KINDS = list(FORMS)


def expression(rng, kind, depth):
    if kind == "any":
        return rng.choice(LEAVES["any"]) if rng.random() < 0.4 else expression(rng, rng.choice(KINDS), depth)
    if depth == 0:
        return rng.choice(LEAVES[kind])
    first, *rest = rng.choice(FORMS[kind]).split("{")
    fields = (piece.partition("}") for piece in rest)
    return first + "".join(expression(rng, inner, rng.randrange(depth)) + after for inner, _, after in fields)


def program(seed, count):
    """The source of the class `Generated`, which prints each expression's number and value, or that it threw."""
    rng = random.Random(seed)
    methods = [
        f"""    static void case{n}() {{
        {VARIABLES}
        try {{ System.out.println("{n}: " + {expression(rng, rng.choice(KINDS), 4)} + " " + i + j + d); }}
        catch (ArithmeticException | IndexOutOfBoundsException error) {{ System.out.println("{n}: threw"); }}
    }}"""
        for n in range(count)
    ]
    calls = " ".join(f"case{n}();" for n in range(count))
    return "\n".join(
        ["public class Generated {", *methods, f"    public static void main(String[] args) {{ {calls} }}", "}"]
    )
