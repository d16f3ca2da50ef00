"""Runs unmodified grammY, python-telegram-bot and aiogram bots side by side on one token.

python -m tools.real_grammy
"""

from tests.e2e.test_stock_bots import PROGRAMS, PYTHON_BOTS, exercise_side_by_side
from tools.isolation import check, npm_install, run_isolated
from tools.measuring import paired_rig


def install(scratch):
    return npm_install(scratch, "grammy") | {"NODE_PATH": str(scratch / "node_modules")}


def exercise(_):
    with paired_rig() as rig:
        served = exercise_side_by_side(rig, PYTHON_BOTS | {"grammy": ("node", str(PROGRAMS / "grammy_bot.cjs"))})
    check(f"text, a button and a file each way, in a thread each: {', '.join(served)}", len(served) == 3)


if __name__ == "__main__":
    run_isolated(install, exercise)
