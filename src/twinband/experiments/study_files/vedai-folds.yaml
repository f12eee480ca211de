description: VEDAI's ten folds. They differ by 10 points or more, so quote the mean.
model: twin-n
pooled: true
variants:
  fold 1: {train_split: fold01, val_split: fold01test}
  fold 2: {train_split: fold02, val_split: fold02test}
  fold 3: {train_split: fold03, val_split: fold03test}
  fold 4: {train_split: fold04, val_split: fold04test}
  fold 5: {train_split: fold05, val_split: fold05test}
  fold 6: {train_split: fold06, val_split: fold06test}
  fold 7: {train_split: fold07, val_split: fold07test}
  fold 8: {train_split: fold08, val_split: fold08test}
  fold 9: {train_split: fold09, val_split: fold09test}
  fold 10: {train_split: fold10, val_split: fold10test}
