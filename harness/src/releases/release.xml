<!-- What a server loads. The parent gives each jar the version that the release was built with. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>org.apache.zookeeper</groupId>
    <artifactId>parent</artifactId>
    <version>@RELEASE@</version>
    <relativePath/>
  </parent>
  <groupId>zoobreak</groupId>
  <artifactId>server</artifactId>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.zookeeper</groupId>
      <artifactId>zookeeper</artifactId>
      <version>@RELEASE@</version>
      <exclusions>
        <exclusion><groupId>ch.qos.logback</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>ch.qos.reload4j</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>log4j</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.slf4j</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.apache.yetus</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>com.github.spotbugs</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>io.netty</groupId><artifactId>netty-tcnative</artifactId></exclusion>
        <exclusion><groupId>io.netty</groupId><artifactId>netty-tcnative-boringssl-static</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>${slf4j.version}</version>
    </dependency>
  </dependencies>

  <profiles>
    <!-- Its pom calls these `provided`, yet no server starts without them. -->
    <profile>
      <id>since-3.6</id>
      <dependencies>
        <dependency><groupId>io.dropwizard.metrics</groupId><artifactId>metrics-core</artifactId></dependency>
        <dependency><groupId>org.xerial.snappy</groupId><artifactId>snappy-java</artifactId></dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
