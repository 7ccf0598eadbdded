<!-- `mvn -q dependency:copy-dependencies` puts Kafka into target/dependency. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>zoobreak</groupId>
  <artifactId>kafka-brokers</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>3.9.1</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
