"""From a user's file to what a browser is given. Only pixels, sound and visible words are carried over."""
