"""Turns a parent table into graphs."""
