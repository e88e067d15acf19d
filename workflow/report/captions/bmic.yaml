title: "Paper 3: BMIC ensembles"
tables:
  scoreboard: The paper's printed figures beside ours, each with a verdict.
  theses: The evidence for each of the paper's theses.
  matched: Accuracy of the paper's 13 models when all see the same three states of each price.
  contrasts: What each group of votes gains, for each target, with matched inputs and without.
  table1: Table 1. The edges of the BMIC graph, with their MIC and how often they recur.
  table2: Table 2. Training accuracy over repeated random splits.
  table3: Table 3. Test accuracy over repeated random splits.
  one_split: Test accuracy in one random split, as the paper measures it.
  forecasts: Accuracy of forecasts a month ahead, from rolling origins.
  log_loss: Test log loss of the rows of Table 3, in both designs.
  weights: Soft vote, model averaging and stacking, with the network's weight.
  scores: Accuracy, log loss and Brier score of every member and ensemble.
  tests: Paired tests of each ensemble against its members, its soft vote and last month's label.
  designs: The sizes of the splits and the cuts between the labels.
  uncertainty: The nets' epistemic uncertainty, by distance from the data and number of rows.
figures:
  figure1: Figure 1. An ordinary net and a Bayesian one.
  figure2: Figure 2. How an ensemble is built and scored.
  figure3: Figure 3. Training and test accuracy over repeated random splits, beside the printed ones.
  graphs: The BMIC graph of each series' first split.
  prices: Each series' target, its cuts and the months that are forecast.
  forecasts: Accuracy of forecasts a month ahead.
  uncertainty: The nets' epistemic uncertainty, by distance from the data and number of rows.
