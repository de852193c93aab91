"""Random graphs with redundancy planted in them, and a plain exact run to judge the passes by."""

import random

from rnnir import ir
from rnnir.ir import Affine, Q
from rnnir.ir.clocks import add_printed_clock, add_repaired_clock

DOMAINS = [(-1, 1), (0, 1), (1, 2), (-2, Q(-1, 2))]
WEIGHTS = [Q(w) for w in ("1", "-1", "1/2", "-1/2", "1/4", "2", "-2", "3/4")]
POWERS = [Q(w) for w in ("1", "-1", "1/2", "-1/2", "2")]


def silent(block, rng, x, shut, base):
    """It would fire for an input of 3, or a little over. Returns what is read, and what can go."""
    (h,) = block(1)
    h.update(h / 2 + rng.choice([x, -x]) - rng.choice([2, 3]) - shut)
    return [h], 1


def scaled(block, rng, x, shut, base):
    (h,) = block(1)
    h.update(rng.choice(base).rule * rng.choice([2, 3, Q(1, 3)]))
    return [h], 1


def dependent(block, rng, x, shut, base):
    """pos - neg = raised - 8·one."""
    p, (pos, neg, raised, one) = rng.choice(WEIGHTS) * x + rng.choice(WEIGHTS), block(4)
    for h, rule in ((pos, p), (neg, -p), (raised, p + 8), (one, 1)):
        h.update(rule - shut)
    return [pos, neg, raised, one], 1


def unobservable(block, rng, x, shut, base):
    """Three filters with one time constant, which never clip, are read in one combination."""
    filters = block(3)
    for h, weight in zip(filters, rng.sample(WEIGHTS, 3), strict=True):
        h.update(h / 2 + weight * x + 4 - shut)
    return [Affine.sum(rng.choice(POWERS) * h for h in filters)], 1


def paired(block, rng, x, shut, base):
    """Two signed numbers, each held as pos - neg, of which only the sum is read."""
    units = block(4)
    for pos, neg, bias in zip(units[::2], units[1::2], rng.sample(POWERS, 2), strict=True):
        pos.update(x + bias - shut)
        neg.update(-x - bias - shut)
    return [units[0] - units[1] + units[2] - units[3]], 1


PLANTS = {plant.__name__: plant for plant in (silent, scaled, dependent, unobservable, paired)}


def planted(seed, kinds=None, clocks=None, strength=None):
    """A graph, and how many of its neurons the plants waste for inputs in the domain.

    What is not given is drawn. A weak `strength` leaves gates ajar, and then fewer may go.
    """
    rng = random.Random(seed)
    kinds = rng.choices(list(PLANTS), k=rng.randint(0, 2)) if kinds is None else kinds
    clocks = rng.choice([0, 0, 0, 0, 1, 1, 2]) if clocks is None else clocks
    strength = strength or rng.choice([1, 4, 32, 32])
    ends = rng.choices(DOMAINS, k=rng.choice([1, 1, 2]))
    inputs = [ir.Input(f"x{j}", ir.Interval(Q(lo), Q(hi))) for j, (lo, hi) in enumerate(ends)]
    builder = ir.Builder(inputs)

    ticks = []
    for number in range(clocks):
        inner = ir.Builder([ir.Input("x")])
        add_clock = add_repaired_clock if number or rng.random() < 0.7 else add_printed_clock
        clock = inner.finish([add_clock(inner, f"clock{number}")])
        ticks += builder.include(clock, "", [Affine()], -2 * Affine.sum(ticks))

    def mixture(sources, least=1):
        chosen = rng.sample(sources, min(rng.randint(least, 3), len(sources)))
        return Affine.sum(rng.choice(WEIGHTS) * source for source in chosen)

    base = builder.block("base", "cell", [f"n{i}" for i in range(rng.randint(1, 4))])
    for h in base:
        h.update(mixture([*base, *builder.inputs, *ticks]) + rng.choice([0, 0, *WEIGHTS]))
    read, wasted = [], 0
    for number, kind in enumerate(kinds):

        def block(size, name=f"{kind}{number}"):
            return builder.block(name, "cell", [f"n{i}" for i in range(size)])

        shut = strength * Affine.sum(rng.choice([tick, tick, 1 - tick]) for tick in ticks)
        forms, waste = PLANTS[kind](block, rng, rng.choice(builder.inputs), shut, base)
        read, wasted = read + forms, wasted + waste
    tops = builder.block("top", "cell", [f"n{i}" for i in range(max(len(read), 1))])
    for h, form in zip(tops, read or base, strict=False):
        h.update(rng.choice(POWERS) * form + mixture([*base, h], 0) / 2 + rng.choice(WEIGHTS))
    shown = Affine.sum(rng.choice(WEIGHTS) * h for h in (*base, *tops))
    return builder.finish([shown, mixture([*base, *read])]), wasted


def allowed(graph, assume, seed, steps):
    """A sequence that the assumption allows, often at the ends of its range."""
    rng = random.Random(seed)

    def value(span, t):
        if assume == "any":
            return Q(rng.randint(-64, 64), 8)
        if t and (assume == "pulse" or rng.random() < 0.1):
            return Q(0)
        return span.lo + (span.hi - span.lo) * rng.choice([0, 1, Q(rng.randint(0, 21), 21)])

    return [[value(span, t) for span in graph.domain] for t in range(steps)]


def exact_outputs(graph, tokens):
    """h[t] = relu(A_h h[t-1] + A_x x[t] + b_h), with none of rnnir's evaluators."""

    def row(form):
        return form.bias, [(ref.name, weight) for ref, weight in form.terms.items()]

    def value(bias, terms):
        for name, weight in terms:
            bias += weight * h[name]
        return bias

    rules, outputs = {n.name: row(n.update) for n in graph.neurons}, [*map(row, graph.outputs)]
    h, result = dict.fromkeys(rules, 0), []
    for token in tokens:
        h.update(zip(graph.input_names, token, strict=True))
        h = {name: max(value(*rule), 0) for name, rule in rules.items()}
        result.append([value(*output) for output in outputs])
    return result
