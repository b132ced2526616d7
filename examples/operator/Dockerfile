# The README has the command that makes the bundle.
FROM node:24-slim
COPY dist/operator.mjs /operator.mjs
USER 1000
ENTRYPOINT ["node", "/operator.mjs"]
