#!/bin/sh
# An executable in a folder: its mode must survive zipping.
