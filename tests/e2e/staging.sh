#!/bin/sh
# Stands for the service manager of a cluster that already runs: staging.sh VERB NODE
set -eu
cd "$(dirname "$0")/node$2"

case $1 in
start)
  setsid java -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -cp '../lib/*' \
    -Dorg.slf4j.simpleLogger.showDateTime=true \
    '-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd HH:mm:ss,SSS' \
    org.apache.zookeeper.server.quorum.QuorumPeerMain zoo.cfg </dev/null >>log 2>&1 &
  echo $! >pid
  ;;
kill) kill -KILL "$(cat pid)" ;;
pause) kill -STOP "$(cat pid)" ;;
resume) kill -CONT "$(cat pid)" ;;
log) cat log ;;
esac
