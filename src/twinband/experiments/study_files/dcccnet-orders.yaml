description: DCCCNet's Fig. 8. MHI's spatial order s against its channel order c.
model: dcccnet
variants:
  s1 c1: {merge.spatial: 1, merge.channel: 1}
  s1 c2: {merge.spatial: 1, merge.channel: 2}
  s1 c3: {merge.spatial: 1, merge.channel: 3}
  s2 c1: {merge.spatial: 2, merge.channel: 1}
  s2 c2: {merge.spatial: 2, merge.channel: 2}
  s2 c3: {merge.spatial: 2, merge.channel: 3}
  s3 c1: {merge.spatial: 3, merge.channel: 1}
  s3 c2: {merge.spatial: 3, merge.channel: 2}
  s3 c3: {merge.spatial: 3, merge.channel: 3}
