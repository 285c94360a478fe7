which: inner
