from bridge.cards import events as e


def spend(follower, cents, model="flat"):
    """Returns whether the follower is paused. The model costs a cent for each thousand tokens of output."""
    return follower.report([e.Call(model=model, input=1, cached=0, cache_write=0, output=1000 * cents)])


def begin_turn(rig, follower, text):
    rig.owner.say(rig.chat, text, follower.target.thread_id)
    return next(follower.turns())
