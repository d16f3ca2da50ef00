#!/bin/sh
# A cron job with a thread of its own: a card while it works, a question, and a message at the end.
set -eu

threadline card --name nightly "Nightly build: running the tests"
sleep 1
threadline card --name nightly "Nightly build: tests passed"

if [ "$(threadline ask --name nightly "Deploy?" --option yes --option no --timeout 3600)" = yes ]; then
    threadline send --name nightly --markdown "**Deployed.**"
fi
