"""Every column and every name of a table of transitions is accounted for."""

import json
from itertools import pairwise, product

import pytest
import yaml
from oracles.reading import complaint, model_of

from mdp_engine import WorldError, check, evaluate, from_arrays, learn, search, simulate, solve

HEADER = "state,action,next_state,probability,reward"


def table(header=HEADER, more=("", ""), above=""):
    """V(dry) = 2 + 0.75 * discount * V(dry): 8, or 3.2 at the discount 0.5."""
    return f"{above}{header}\ndry,sail,dry,0.75,1{more[0]}\ndry,sail,sunk,0.25,5{more[1]}\n"


def worth(text, state="dry", **options):
    return float(solve(text, exact=True, **options)[state].value)


@pytest.mark.parametrize(
    "header",
    [
        "s,a,s',P(s'|s,a),R(s,a)",
        "S(t),A(t),S(t+1),Pr,R(t+1)",
        "s_t,a_t,s_{t+1},T,rewards",
        "Current state,Decision,Next state (s'),Transition probability,Profit [k\u20ac]",
        "source,action,target,chance,Reward $",
        "states,actions,s_next,probs,payoff",
        "s,a,s_,p,reward_eur",
        "Initial state,Action,Final state,Transition probabilities,Reward in $",
        "# s,a,s',p,r",
        "# columns: state, action, next state, probability, reward",
    ],
)
def test_the_usual_headings_are_known(header):
    assert worth(table(header)) == 8


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("bonus", (",1", ",2")),
        ("stop", (",0", ",1")),
        ("over", (",no", ",yes")),
        ("vorbei", (",FALSCH", ",WAHR")),
        ("status", (",ongoing", ",finished")),
        ("kind", (",normal", ",game over")),
        ("fee", (",$3", ",")),
        ("toll", (",3 EUR", ",n/a")),
        ("otherwise", (",sunk", ",dry")),
        ("observation", (",sun", ",fog")),
        ("Cost", (",3", ",4")),
        ("payoff", (",3", ",4")),
    ],
)
def test_a_column_that_could_matter_is_refused_until_it_is_ignored(heading, cells):
    text = table(f"{HEADER},{heading}", cells)
    assert heading in complaint(text)
    assert "--column" in complaint(text)
    assert worth(text, column={"ignore": heading}) == 8


@pytest.mark.parametrize("corner", ["", "#", "Unnamed: 0", "Zeile"])
def test_row_numbers_and_remarks_do_no_harm(corner):
    rows = "1,dry,sail,dry,0.75,1,calm for 3 days,2024-05-01\n2,dry,sail,sunk,0.25,5,a discount of 0.1,\n"
    assert worth(f"{corner},{HEADER},source,checked\n{rows}") == 8


def test_columns_can_be_named(mdp, saved):
    world = saved(table("von,tun,nach,Chance,Lohn"), "w.csv")
    roles = "--column state=von --column action=tun --column next_state=nach --column reward=lohn"
    assert "header" in mdp(f"solve {world}").stderr
    assert json.loads(mdp(f"solve {world} {roles} --exact -o json").stdout)["values"]["dry"] == "8"
    assert "'lon'" in mdp("solve racing --column reward=lon").stderr
    assert "did you mean 'reward'" in mdp(f"solve {world} --column rewrd=Lohn").stderr
    with pytest.raises(WorldError, match="'bonus', which no table here has"):
        solve(table(), column={"reward": "bonus"})


def test_costs_are_minimised():
    assert worth("state,action,next_state,p,cost\ndry,row,end,1,2\ndry,tow,end,1,7\n") == 2


def test_percentages_may_be_marked_in_the_heading():
    assert worth("s,a,s',Chance (%),r\ndry,sail,dry,75,1\ndry,sail,sunk,25,5\n") == 8


def test_an_outcome_may_end_the_episode():
    assert worth(f"{HEADER},is_done\ndry,sail,dry,0.75,1,F\ndry,sail,,0.25,5,T\n") == 8


@pytest.mark.parametrize("command", [solve, simulate, search, learn, lambda world: evaluate(world, "sail")])
def test_a_table_without_rewards_can_be_checked_but_not_solved(command):
    text = "state,action,next_state,probability\ndry,sail,sunk,1\n"
    assert check(text).fields()["states"] == 2
    with pytest.raises(WorldError, match="no rewards"):
        command(text)


def chain(*names):
    rows = (f'"{own}",go,"{to}",1,1\n' for own, to in pairwise(names))
    return f"{HEADER}\n{''.join(rows)}"


@pytest.mark.parametrize(
    ("meant", "typed"),
    [
        ("harbour", "habrour"),
        ("harbour", "harbor"),
        ("low", "lwo"),
        ("hot", "hpt"),
        ("fresh", "dresh"),
        ("hmoe", "home"),
        ("Köln", "köln"),
        ("Köln", "Koln"),
        ("in use", "in_use"),
        ("room2", "rom2"),
        ("S1", "s1"),
        ("fullyLoaded", "fullyLaoded"),
        ("maintenance", "maintainance"),
        ("harbour", "**harbour**"),
        ("(7)", "7"),
        ("harbour", "'harbour'"),
        ("harbour", "harbour;"),
    ],
)
def test_a_near_miss_is_refused_unless_it_is_declared_terminal(meant, typed):
    text = chain(meant, "mid", typed)
    assert f"'{typed}' has no rows" in complaint(text)
    assert worth(f"{text}{typed}\n", meant) == worth(text, meant, trust_names=True) == 2
    assert worth(f"{text}{typed},,,,10\n", meant) == 12


@pytest.mark.parametrize(
    "names",
    [
        ("room9", "room10", "room11"),
        ("(1,1)", "(1,2)", "(2,1)"),
        ("dockA", "dockB", "dockC"),
        ("dock_a", "dock_b", "dock_c"),
        ("HH", "HHT", "HHTT"),
        ("AB", "ABC", "ABCD"),
        ("Level I", "Level II", "Level III"),
        ("1", "0", "-1"),
        ("play", "win", "won"),
        ("gold", "hold", "goal"),
        ("hold", "fair", "sold"),
        ("hot", "mild", "hop"),
        ("healthy", "busy", "wealthy"),
        ("work", "retire", "retired"),
        ("new", "infected", "uninfected"),
    ],
)
def test_systematic_names_are_no_misspellings(names):
    assert worth(chain(*names), names[0]) == 2


@pytest.mark.parametrize(
    "rows",
    [
        "dry,sail,wet,1,1\nwet,sail,wreck,1,2\nwreck,stay,end,1,0\nwrekc,raise,end,1,9\n",
        "dry,sail,wet,1,3\ndyr,rest,end,1,9\nwet,sail,end,1,0\n",
        "dry,sail,in port,1,3\nin port,stay,end,1,0\nin_port,rest,in_port,0.5,9\nin_port,rest,end,0.5,9\n",
    ],
)
def test_a_misspelt_state_with_whole_actions_is_refused(rows):
    assert "no other state leads to" in complaint(f"{HEADER}\n{rows}")
    assert worth(f"{HEADER}\n{rows}", trust_names=True) == 3


def test_a_state_that_nothing_leads_to_may_be_near_another():
    assert worth(chain("bold", "bolt", "end"), "bold") == 2  # They cannot be one: both have `go`.
    assert worth(f"{HEADER}\nstart,go,state,1,1\nstate,stop,end,1,2\n", "start") == 3


@pytest.mark.parametrize(
    "rows",
    [
        "sealed,go,sealer,1,3\n",
        "sealed,go,sealer,1,1\nsealer,rest,end,1,2\n",
        "sealed,go,Sealed,1,1\nSealed,rest,end,1,2\n",
        "sealed,go,end,0.5,6\nsealed,go,sealed,0.5,-3\nsealed,Go,end,1,0\n",
    ],
)
def test_like_names_from_version_0_1_are_read_on_trust_and_converted_for_good(rows, mdp, saved):
    """At discount 1 that version signed nothing, so it wrote the bytes that a typist would."""
    saved(f"{HEADER}\n{rows}", "old.csv")
    assert "Wrote" in mdp("convert old.csv --trust-names --to new.csv").stdout
    assert worth("new.csv", "sealed") == worth("old.csv", "sealed", trust_names=True) == 3


@pytest.mark.parametrize(
    "text",
    [
        '"s" "a" "sp" "p" "r"\n"1" "dry" "sail" "dry" 0.75 1\n"2" "dry" "sail" "sunk" 0.25 5\n',
        '"s","a","sp","p","r"\n"4","dry","sail","dry",0.75,1\n"9","dry","sail","sunk",0.25,5\n',
        "s\ta\tsp\tp\tr\n1\tdry\tsail\tdry\t0.75\t1\n2\tdry\tsail\tsunk\t0.25\t5\n",
        "     s     a    sp     p  r\n0  dry  sail   dry  0.75  1\n1  dry  sail  sunk  0.25  5\n",
    ],
)
def test_row_numbers_need_no_heading(text):
    assert worth(text) == 8


@pytest.mark.parametrize(
    "text",
    [
        table(f"{HEADER},note", (",000", ",a storm")),
        table(f"{HEADER},why", (",calm", ",500.25")),
        table(f"{HEADER},Comments", (",000", ",000")),
        "s,a,p,cost,to,note\ndry,sail,1,$2,500,sunk\n",
    ],
)
def test_thousands_that_spill_into_the_next_column_are_refused(text):
    assert "may be one number" in complaint(text)


def test_three_digits_beside_a_reward_may_be_a_state_or_a_dropped_remark():
    assert worth("s,a,p,r,to,note\n101,go,1,2,102,up\n102,go,1,3,103,\n", "101") == 5
    assert worth(table(f"{HEADER},note", (",101", ",")), column={"ignore": "note"}) == 8


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (table() + "Total,,,,6\n", "no row leads there"),
        (table() + "dry\n", "other rows give it actions"),
        (table().replace("dry,sail,sunk", "dry,Sail,sunk"), "letter case"),
        (table() + "Dry,rest,sunk,1,9\n", "letter case"),
        (f"{HEADER}\ndry,sail,dry,0.75,2\n,,sunk,0.25,\n", "may be 0 or the 2 above"),
        (table(f"{HEADER},gamma", (",0.5", ",0.9")), "and also 0.5"),
        (table(f"{HEADER},gamma", (",0.5", ",0.5"), "# discount: 0.9\n"), "and also 0.5"),
        (table(above="# discount rate 5%\n"), "--discount"),
        (table(above="# beta = 0.95\n"), "--discount"),
        (table(above="# lambda = 0.5\n"), "--discount"),
        (table(above="# The rewards here are costs.\n"), "--objective"),
        (table(above="Sailing: minimise the expected cost\n"), "--objective"),
        (table(above="discount,years\n0.5,3\n"), "--discount"),
        (table(above="# horizon 2\n# horizon 3\n"), "--horizon"),
        (table().replace("sail,dry", "sail,same"), "'same' would be a state of its own"),
        (table().replace("sail,dry", "sail,#REF!"), "would be a state of its own"),
        (table() + "*,rest,sunk,1,9\n", "'*' would be a state of its own"),
        (table(f"{HEADER},note", (",", ",a discount of 0.9")), "--discount"),
        (f"{HEADER}\n1,go,2,1,1,000\n2,go,3,1,2,000\n", "more cells"),
        (table(above="# we discount later rewards with 0.9\n"), "--discount"),
        (table(above="# a 0.9 discount factor\n"), "--discount"),
        (table().replace("dry,sail,sunk", "dry,sial,sunk"), "nearly one name"),
        (table().replace("dry,sail,sunk", "dey,sail,sunk"), "nearly one name"),
        (table().replace("dry,sail,sunk", "dly,sail,sunk"), "nearly one name"),
        (table().replace("dry,sail,sunk", "dyr,sail,sunk"), "nearly one name"),
        ('{"states": ["dry"], "transitions": []}\n', "what kind it is"),
        ("dry,sail,dry,0.75,1\ndry,sail,sunk,0.25,5\n", "no header"),
        ("0\t0\t1\t0.5\t2\n0\t0\t0\t0.5\t2\n", "no header"),
        ("states: 2\nactions: 1\nobservations: 2\n", "partly observed"),
        (". . +1\nS # -1\n", "kind: grid"),
    ],
)
def test_what_is_in_doubt_is_refused_with_its_cause(text, expected):
    assert expected in complaint(text)


def test_names_in_two_letter_cases_may_be_two():
    assert worth(f"{HEADER}\na,go,A,1,1\nA,go,end,1,2\nA,Go,end,1,3\n", "a") == 4


@pytest.mark.parametrize(
    "text",
    [
        table(above="# discount factor (gamma): 1/2\n"),
        table(above="Sailing with \u03b3 = 0.5,,,,\n"),
        table(above="discount,0.5,,,\n"),
        table(above="# Discount factor (per year) -> 0.5\n# gamma scales rewards such as 0.25\n"),
        table() + "# gamma=.5\n",
        table(f"{HEADER},note", (",calm", ",use gamma = 0.5 throughout")),
        table(f"{HEADER},why", (",discount: 0.5", ",a 20% discount; discount 10%")),
        table(f"{HEADER},Discount", (",50%", ",")),
    ],
)
def test_a_stated_discount_is_the_discount(text):
    assert (worth(text), worth(text, discount=1)) == (3.2, 8)


def test_a_name_is_no_statement_of_the_discount():
    assert model_of(f"{HEADER}\n0,discount,1,1,2\n").discount == 1
    assert model_of("gamma = 0.5\nbeta : [gamma]\n").discount == 1


@pytest.mark.parametrize(
    "rows",
    [
        ',dry,sail,dry,0.75,"1,000"\n,,,sunk,0.25,"5,000"\n,,rest,sunk,1,0\n',
        ',dry,sail,dry,3/4,"$1,000"\n,dry,,sunk,1/4,"$5,000.00"\n',
        ";dry;sail;dry;0,75;1.000\n;;;sunk;0,25;5.000 \u20ac\n",
    ],
)
def test_merged_cells_and_thousands_read_as_they_look(rows):
    assert worth(f",{HEADER}\n".replace(",", rows[0]) + rows) == 8000


@pytest.mark.parametrize("dump", [dict, json.dumps, lambda data: json.dumps(data, indent="\t")])
def test_what_a_program_dumps_is_read(dump):
    actions = {
        "go": {"to": "\U0001f3e0", "end": None, "reward": 3},
        "\\ud83c\\udfe0": {"end": True, "to": None},
    }
    states = {"dry": {"actions": actions, "reward": None}, "\U0001f3e0": {"terminal": True, "actions": None}}
    solution = solve(dump({"kind": "table", "horizon": None, "start": None, "states": states}))
    assert solution["dry"].q == {"go": 3, "\\ud83c\\udfe0": 0}


def test_null_in_yaml_leaves_a_setting_out_and_is_otherwise_a_name():
    states = {
        "dry": {"actions": {"go": {"to": "null", "end": None, "reward": 3}}},
        "null": {"terminal": True},
    }
    assert worth(yaml.dump({"kind": "table", "horizon": None, "states": states}).replace("'", "")) == 3


def test_totals_that_are_all_infinite_come_with_advice(caplog):
    solve(from_arrays([[[1]]], [1], discount=0.5))
    assert not caplog.text
    solve(from_arrays([[[1]]], [-1]))
    assert "--discount" in caplog.text
    assert "--criterion average" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        table(above="# horizon: 2\n"),
        table(above="Sailing over a horizon of 2 steps\n"),
        table(above="Horizon,2,,,\n"),
        table(f"{HEADER},note", (",", ",horizon = 2")),
    ],
)
def test_a_stated_horizon_is_the_horizon(text):
    assert worth(text) == 2 + 0.75 * 2


def test_a_stated_objective_is_the_objective():
    assert worth(table(above="# objective: minimise\n") + "dry,rest,sunk,1,9\n") == 8
    assert worth(table(above="# objective: minimise the delay\n") + "dry,rest,sunk,1,9\n") == 9


def test_a_state_may_be_spelled_in_two_plain_ways():
    assert worth(f"{HEADER}\n1,go,2,1,1\n2,stop,3,1,1\n2.0,sell,3,1,5\n", "1") == 6


def test_a_markdown_table_may_have_short_rules():
    assert worth("|s|a|sp|p|r|\n|:-|:-|:-:|-:|--:|\n|dry|sail|sunk|1|8|\n") == 8


def test_other_numbers_in_a_remark_are_no_part_of_the_goal():
    assert worth(table(above="# on the horizon 2 ships\n")) == 8
    assert worth(table(above="# no discount, 2 states\n")) == 8


@pytest.mark.parametrize(
    ("cell", "reward"),
    [
        ('"1,250"', 1250),
        ("(500)", -500),
        ("1.5-", -1.5),
        ("\uff11\uff12\uff0e\uff15", 12.5),
        ('"($1,500.50)"', -1500.5),
        ("$ -", 0),
        ("-", 0),
    ],
)
def test_an_accountant_s_numbers_read_as_they_look(cell, reward):
    assert worth(f"{HEADER}\ndry,sail,sunk,1,{cell}\n") == reward


def test_a_probability_shows_the_decimal_mark():
    assert worth("s;a;s';p;r\ndry;sail;sunk;1.000;1.250\n") == 1.25


def test_dashes_may_fill_a_terminal_state_s_row():
    assert worth(table() + "sunk,-,-,-,-\n") == 8


def test_an_action_may_be_merged_over_several_states():
    assert worth("action,state,next_state,p,r\nsail,dry,wet,1,1\n,wet,sunk,1,2\n") == 3


def test_an_empty_column_of_rewards_is_none():
    with pytest.raises(WorldError, match="no rewards"):
        solve(f"{HEADER}\ndry,sail,sunk,1,\n")


def test_a_table_that_convert_signed_has_no_slips():
    text = f"{HEADER},mdp-engine: discount=0.5\nsealed,go,Sealed,1,1,\nSealed,rest,sealer,1,4,\n"
    assert worth(text, "sealed") == 3


@pytest.mark.parametrize("length", [3, 4])
def test_names_that_fill_a_code_are_no_misspellings(length):
    codes = ["".join(letters) for letters in product("abcdefg", repeat=length)]
    rows = (f"{own},go,{to},1,1\n" for own, to in zip(codes[::2], codes[1::2], strict=False))
    assert worth(f"{HEADER}\n{''.join(rows)}", codes[0]) == 1


def test_a_hint_at_the_goal_does_no_harm_once_the_goal_is_settled():
    assert worth(table(above="# lambda = 0.9, gamma = 0.5\n")) == 3.2
    assert worth(table(above="# lambda = 0.9\n"), discount=1) == 8
    assert worth(table(above="# lower is better\n"), objective="maximize") == 8
    assert worth(table(above="# minimise the time\n").replace(",1\n", ",-1\n")) == 2


@pytest.mark.parametrize("units", [",,,[-],[EUR]", ",,,-,$", "(name),(name),(name),(share),(points)"])
def test_a_row_of_units_under_the_header_is_no_transition(units):
    assert worth(table(f"{HEADER}\n{units}")) == 8


def test_a_row_of_units_may_say_that_the_chances_are_percentages():
    assert worth(table(f"{HEADER}\n,,,%,USD").replace("0.", "")) == 8


def test_a_table_may_be_copied_from_latex():
    text = r"""
\begin{table}[h]
\caption{Sailing, with $\gamma = 0.5$}  % from the handout
\begin{tabular}{lllrr} \toprule
$s$ & $a$ & $s'$ & $T(s,a,s')$ & \textbf{Reward} \\ \hline
$s_{1}$ & sail & $s_1$ & $\frac{3}{4}$ & 1 \\
$s_1$ & sail & sunk & 25\% & \$5 \\
\bottomrule
\end{tabular}
\end{table}
"""
    assert worth(text, "s_1") == 3.2


def test_a_setting_may_stand_beside_the_header():
    assert worth(table(f"{HEADER},,gamma,0.5")) == 3.2
    assert worth(table(f"{HEADER},,Horizon,1")) == 2


def test_a_formula_may_name_columns_in_another_letter_case():
    assert worth(table(f"{HEADER.upper()},QALY", (",1", ",1")), optimize="reward + 3 * qaly") == 20


def test_json_may_begin_with_comments():
    world = {"kind": "table", "states": {"dry": {"terminal": True, "reward": 2}}}
    assert worth(f"// A beach\n\n// by the sea\n{json.dumps(world, indent=1)}") == 2


def test_a_first_row_of_dashes_declares_a_terminal_state_and_is_no_row_of_units():
    assert worth(table(f"{HEADER}\ndyr,-,-,-,-").replace("sunk", "dyr")) == 8
