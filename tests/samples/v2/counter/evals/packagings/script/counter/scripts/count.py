import sys

print("letters:", len(sys.argv[1]))
