package sim

var plantedBugs = []plantedBug{}
