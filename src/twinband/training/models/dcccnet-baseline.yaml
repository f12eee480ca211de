description: DCCCNet's network without its three modules. The streams are added.
base: dcccnet
merge: add
enhance: null
auxiliary: null
