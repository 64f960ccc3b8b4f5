"""What is good? Rubrics, checks, the judge's prompt, reading its reply, and scoring.

Nothing here touches Django, a file or the network.
"""
