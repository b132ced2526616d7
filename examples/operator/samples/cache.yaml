apiVersion: example.com/v1
kind: Cache
metadata:
  name: pages
spec:
  image: valkey/valkey:8
  memoryMb: 128
