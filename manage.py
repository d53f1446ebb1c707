#!/usr/bin/env python3
from doubleread.launcher import main

if __name__ == "__main__":
    main()
