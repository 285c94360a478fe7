{which: inner-2, last: 1}
