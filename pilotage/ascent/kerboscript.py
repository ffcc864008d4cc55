"""A small interpreter for the part of KerboScript, kOS's language, that launch scripts use.

It is stricter than kOS: whatever it does not know is an error, and so are a name that hides a
built-in, an undeclared variable, a `WAIT` inside a lock, and a NaN or an infinity.
"""

import math
import operator
import re
from collections.abc import Callable
from typing import Any

Scope = tuple[dict[str, Any], ...]
"""The variables of each block, the innermost first."""
Code = Callable[[Scope], Any]
"""An expression gives its value. A statement gives None, or a 1-tuple if it returned."""

TOKEN = re.compile(r'//[^\n]*|\s+|(\d*\.\d+|\d+|[A-Za-z_]\w*|"[^"]*"|<>|[<>]=?|.)')
COMPARISONS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, "<=": operator.le}
COMPARISONS |= {">": operator.gt, ">=": operator.ge}
LEVELS: tuple[dict[str, Any], ...] = (
    {"or": None},
    {"and": None},
    COMPARISONS,
    {"+": lambda a, b: f"{a}{b}" if isinstance(a, str) else a + b, "-": operator.sub},
    {"*": operator.mul, "/": operator.truediv},
)
FUNCTIONS: dict[str, Any] = {
    "abs": abs,
    "arcsin": lambda x: math.degrees(math.asin(x)),
    "arctan2": lambda y, x: math.degrees(math.atan2(y, x)),
    "list": lambda *items: list(items),
    "ln": math.log,
    "max": lambda a, b: max(a, b),
    "min": lambda a, b: min(a, b),
    "round": round,
    "sqrt": math.sqrt,
    "true": True,
    "false": False,
}
_RESERVED = """
    abort abs add addons airspeed all allnodes alt altitude and angleaxis angularmomentum angularvel
    apoapsis archive arccos arcsin arctan arctan2 at bays body bounds brakes break cd ceiling char
    choose chutes clearscreen compile config constant copy core cos create declare defined delete do
    e edit else encounter eta exists facing false file floor for from function gear geoposition
    global groundspeed gui hasnode hastarget heading hsv if in is kuniverse latitude latlng legs lex
    lexicon lights list ln local lock log log10 longitude mass max maxthrust min missiontime mod
    nextnode node north not note obt off on once open or orbit panels parameter path periapsis
    pidloop preserve print processor prograde q queue r random range rcs reboot remove rename
    retrograde return rgb round run sas sensors set ship shipname shutdown sin sqrt stack stage
    status steering step sun switch tan target terminal then throttle time to toggle true unlock
    unset until up v vang vcrs vdot velocity version verticalspeed vessel volume vxcl wait warp when
"""
RESERVED = frozenset(_RESERVED.split())


class ScriptError(Exception):
    """The script would not run in kOS, or steps outside what this interpreter knows."""


class Interpreter:
    """Runs a script against a `host`.

    The host's attributes are the script's built-in names. It also has `on_wait(controls)`, given
    the values of the locks as a physics tick passes, `on_stage()` and `on_print(text)`.
    """

    def __init__(self, text: str, host: Any) -> None:
        self.host = host
        self._tokens = [t if t[0] == '"' else t.lower() for t in TOKEN.findall(text) if t][::-1]
        self._locks: dict[str, Callable[[], Any]] = {}
        self._in_lock = False
        self._program = self._block(None)

    def run(self) -> None:
        try:
            self._program(())
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise ScriptError(str(error)) from error

    def _peek(self) -> str | None:
        return self._tokens[-1] if self._tokens else None

    def _accept(self, token: str) -> bool:
        return self._peek() == token and bool(self._tokens.pop())

    def _take(self, expected: str | None = None) -> str:
        if not self._tokens or expected not in (None, self._peek()):
            raise ScriptError(f"expected {expected or 'more'}, found {self._peek()}")
        return self._tokens.pop()

    def _new_name(self) -> str:
        name = self._take()
        if name in RESERVED or not name.isidentifier():
            raise ScriptError(f"{name} cannot be declared: it is built in, or is not a name")
        return name

    def _block(self, end: str | None) -> Code:
        statements = []
        while self._peek() != end:
            statements.append(self._statement())

        def run(scope: Scope) -> Any:
            inner = ({}, *scope)
            for statement in statements:
                if result := statement(inner):
                    return result
            return None

        return run

    def _statement(self) -> Code:
        if self._accept("{"):
            block = self._block("}")
            self._take("}")
            return block
        if self._peek() in ("if", "until", "for", "function"):
            return getattr(self, f"_{self._take()}")()
        code = self._simple_statement()
        self._take(".")
        return code

    def _if(self) -> Code:
        test, then = self._expression(), self._statement()
        otherwise = self._statement() if self._accept("else") else lambda scope: None
        return lambda scope: then(scope) if test(scope) else otherwise(scope)

    def _until(self) -> Code:
        test, body = self._expression(), self._statement()

        def run(scope: Scope) -> Any:
            while not test(scope):
                if result := body(scope):
                    return result
            return None

        return run

    def _for(self) -> Code:
        name, _, items, body = self._new_name(), self._take("in"), self._suffix(), self._statement()
        return lambda scope: next(
            filter(None, (body(({name: item}, *scope)) for item in items(scope))), None
        )

    def _function(self) -> Code:
        name, _, parameters = self._new_name(), self._take("{"), []
        if self._accept("parameter"):
            parameters = self._several(self._new_name, ".")
        body, _ = self._block("}"), self._take("}")

        def define(scope: Scope) -> None:
            def call(*arguments: Any) -> Any:
                given = dict(zip(parameters, arguments, strict=True))
                return (body((given, *scope)) or (0,))[0]

            scope[0][name] = call

        return define

    def _simple_statement(self) -> Code:
        if self._accept("@"):
            self._take("lazyglobal"), self._take("off")
            return lambda scope: None
        if self._accept("local"):
            name, _, value = self._new_name(), self._take("is"), self._expression()
            return lambda scope: scope[0].__setitem__(name, value(scope))
        if self._accept("set"):
            path = self._several(self._take, "to", ":")
            value = self._expression()
            return lambda scope: self._assign(scope, path, value(scope))
        if self._accept("lock"):
            name, _, value = self._take(), self._take("to"), self._expression()
            return lambda scope: self._locks.__setitem__(name, lambda: value(scope))
        if self._accept("unlock"):
            name = self._take()
            return lambda scope: self._locks.__delitem__(name)
        if self._accept("return"):
            value = self._expression()
            return lambda scope: (value(scope),)
        if self._accept("print"):
            value = self._expression()
            return lambda scope: self.host.on_print(str(value(scope)))
        if self._accept("wait"):
            self._take("0")
            return lambda scope: self._tick()
        if self._accept("stage"):
            return lambda scope: self._stage()
        if self._tokens[-2:-1] in (["on"], ["off"]):
            name, state = self._take(), self._take() == "on"
            return lambda scope: self._assign(scope, [name], state)
        call = self._suffix()
        return lambda scope: (call(scope), None)[1]

    def _assign(self, scope: Scope, path: list[str], value: Any) -> None:
        for variables in scope:
            if len(path) == 1 and path[0] in variables:
                variables[path[0]] = value
                return
        owner = operator.attrgetter(".".join(path[:-1]))(self.host) if path[1:] else self.host
        if not hasattr(owner, path[-1]):
            raise ScriptError(f"{':'.join(path)} is set, but was never declared")
        setattr(owner, path[-1], value)

    def _stage(self) -> None:
        self.host.on_stage()
        self._tick()

    def _tick(self) -> None:
        if self._in_lock:
            raise ScriptError("WAIT inside a lock")
        self._in_lock = True
        controls = {name: lock() for name, lock in self._locks.items()}
        self._in_lock = False
        self.host.on_wait(controls)

    def _several(self, item: Callable[[], Any], end: str, between: str = ",") -> list[Any]:
        items: list[Any] = []
        while not self._accept(end):
            if items:
                self._take(between)
            items.append(item())
        return items

    def _expression(self, level: int = 0) -> Code:
        if level == len(LEVELS):
            return self._unary()
        code = self._expression(level + 1)
        while self._peek() in LEVELS[level]:
            symbol = self._take()
            code = _joined(symbol, LEVELS[level][symbol], code, self._expression(level + 1))
        return code

    def _unary(self) -> Code:
        sign = self._take() if self._peek() in ("-", "not") else None
        code = self._suffix()
        while self._accept("^"):
            code = _joined("^", math.pow, code, self._suffix())
        if sign is None:
            return code
        return (lambda scope: -code(scope)) if sign == "-" else lambda scope: not code(scope)

    def _suffix(self) -> Code:
        code = self._atom()
        while self._peek() in (":", "(", "["):
            code = self._trailer(self._take(), code)
        return code

    def _trailer(self, mark: str, owner: Code) -> Code:
        if mark == "(":
            arguments = self._several(self._expression, ")")
            return lambda scope: owner(scope)(*[argument(scope) for argument in arguments])
        if mark == "[":
            index, _ = self._expression(), self._take("]")
            return lambda scope: _item(owner(scope), index(scope))
        name = self._take()
        if name == "length":
            return lambda scope: len(owner(scope))
        return lambda scope: getattr(owner(scope), name)

    def _atom(self) -> Code:
        token = self._take()
        if token == "(":
            code, _ = self._expression(), self._take(")")
            return code
        if not token.isidentifier():
            if token[0] != '"' and not token[-1].isdigit():
                raise ScriptError(f"unexpected {token}")
            value = token[1:-1] if token[0] == '"' else float(token)
            return lambda scope: value
        if token in FUNCTIONS:
            return lambda scope: FUNCTIONS[token]
        if token in RESERVED:
            return lambda scope: getattr(self.host, token)
        return lambda scope: _look_up(scope, token)


def _look_up(scope: Scope, name: str) -> Any:
    for variables in scope:
        if name in variables:
            return variables[name]
    raise ScriptError(f"{name} is not defined")


def _item(items: list[Any], index: float) -> Any:
    if index < 0:
        raise ScriptError("a negative index")
    return items[int(index)]


def _joined(symbol: str, operation: Any, left: Code, right: Code) -> Code:
    if symbol == "or":
        return lambda scope: bool(left(scope) or right(scope))
    if symbol == "and":
        return lambda scope: bool(left(scope) and right(scope))

    def run(scope: Scope) -> Any:
        value = operation(left(scope), right(scope))
        if type(value) is float and not math.isfinite(value):
            raise ScriptError(f"{symbol} gave {value}, which kOS refuses to hold")
        return value

    return run
